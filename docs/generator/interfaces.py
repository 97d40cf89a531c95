"""The command, the REST API and Python functions, as each describes itself."""

import argparse
import inspect
from importlib import import_module

from trialmon.api.v1 import api
from trialmon.cli import _parser
from trialmon_analyses.phrasing import capitalised

from .markdown import codes, table

ANY_LIST = {"limit", "offset"}


def subcommands() -> "argparse._SubParsersAction[argparse.ArgumentParser]":
    # argparse has no public way to read a parser back.
    [found] = [each for each in _parser()._actions if isinstance(each, argparse._SubParsersAction)]
    return found


def commands() -> str:
    rows = [
        [f"[`trialmon {each.dest}`](#trialmon-{each.dest})", capitalised(each.help or "")]
        for each in subcommands()._choices_actions
    ]
    return table(["Command", "Purpose"], rows)


def _spelling(action: argparse.Action) -> str:
    value = "|".join(action.choices or ()) or action.metavar or action.dest.upper()
    shown = " ".join(value) if isinstance(value, tuple) else value
    forms = {0: "", "?": f"[{shown}]", "+": f"{shown} ...", argparse.REMAINDER: f"{shown} ..."}
    return " ".join([*action.option_strings, forms.get(action.nargs, shown)]).strip()


def command(name: str) -> str:
    parser = subcommands().choices[name]
    actions = [each for each in parser._actions if each.dest != "help"]
    words = [_spelling(each) for each in actions if not each.option_strings]
    options = ["[OPTIONS]"] * (len(words) < len(actions))
    usage = f"```\n{' '.join(['trialmon', name, *words, *options])}\n```"
    rows = []
    for group in parser._action_groups:
        if group not in (parser._positionals, parser._optionals):
            rows.append([f"**{capitalised(group.title or '')}**", ""])
        rows += [
            [f"`{_spelling(each)}`", capitalised(each.help % vars(each))]
            for each in group._group_actions
            if each.help and each in actions
        ]
    return f"{usage}\n\n{table(['Argument', 'Meaning'], rows)}" if rows else usage


def calls() -> str:
    rows = []
    for path, methods in api.get_openapi_schema()["paths"].items():
        short = path.replace("/api/v1/trials/{trial_id}", "…")
        for method, call in methods.items():
            query = [each["name"] for each in call["parameters"] if each["in"] == "query"]
            does = f"{call['summary']}. {call.get('description', '')}"
            asked = codes(each for each in query if each not in ANY_LIST)
            rows.append([f"`{method.upper()} {short}`", does, asked])
    return table(["Call", "Does", "Query"], rows)


def _called(name: str, function: object) -> str:
    """Its parameters' names. `=` marks one that may be left out, and `*` those given by name."""
    assert callable(function)
    parts: list[str] = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        parts.append(each.name + "=" * (each.default is not each.empty))
    return f"`{name}({', '.join(parts)})`"


def functions(module: str, *names: str) -> str:
    """The named functions, or all that the module exports."""
    found = import_module(f"trialmon_analyses.{module}")
    rows = []
    for name in names or found.__all__:
        if inspect.isfunction(function := getattr(found, name)):
            about = (inspect.getdoc(function) or "").partition("\n\n")[0]
            rows.append([_called(name, function), about])
    return table(["Function", "Does"], rows)
