"""Every route in the URL configuration, so that a new one cannot be overlooked."""

import re
from functools import cache
from itertools import product

from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

from trialmon.api.v1 import api


def _walk(patterns, prefix=""):
    for each in patterns:
        expression = prefix + each.pattern.regex.pattern.removeprefix("^")
        if isinstance(each, URLResolver):
            yield from _walk(each.url_patterns, expression)
        else:
            yield each.name, *normalize(expression)[0]


def every_route():
    """Each one's name, its path with %(parameters)s, and their names."""
    for name, path, parameters in _walk(get_resolver().url_patterns):
        yield name or f"/{path}", f"/{path}", parameters


def addresses(keys):
    """`keys` has the values to try for each parameter. A new parameter raises KeyError."""
    for name, path, parameters in every_route():
        for at, values in enumerate(product(*(keys[each] for each in parameters))):
            yield name, at, path % dict(zip(parameters, values, strict=True))


def api_writes(address):
    """The method and the operation of each call at this address that changes something."""
    for path, methods in _api_paths():
        if path.fullmatch(address):
            yield from ((each, call) for each, call in methods.items() if each != "get")


@cache
def _api_paths():
    paths = api.get_openapi_schema()["paths"]
    return [(re.compile(re.sub(r"{\w+}", "[^/]+", path)), paths[path]) for path in paths]
