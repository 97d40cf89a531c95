"""Records as plain JSON values and back, to the last digit.

It follows the dataclasses' own fields and annotations, so a new field needs no change here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import date
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

#: By NumPy's letter for each kind of array.
_KINDS = {"b": "flags", "i": "counts", "u": "counts", "f": "numbers", "M": "dates"}
_TYPES: dict[str, Any] = {
    "flags": bool,
    "counts": np.int64,
    "numbers": float,
    "dates": "datetime64[D]",
    "texts": object,
}


def _column(array: Any) -> dict[str, Any]:
    kind = _KINDS.get(array.dtype.kind, "texts")
    if kind in {"numbers", "dates"}:
        cells = (array.astype(str) if kind == "dates" else array).astype(object)
        cells[np.isnan(array)] = None
        return {kind: cells.tolist()}
    return {kind: array.tolist()}


def to_plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _column(value)
    if is_dataclass(value):
        return {each.name: to_plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, Mapping):
        return {key: to_plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return list(map(to_plain, value))
    return value.isoformat() if isinstance(value, date) else value


def from_plain(kind: Any, plain: Any) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if plain is None:
        return None
    if origin in {Union, UnionType}:
        return from_plain(next(each for each in inner if each is not NoneType), plain)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: from_plain(hints[name], each) for name, each in plain.items()})
    if origin in {Mapping, dict}:
        return {key: from_plain(inner[1], each) for key, each in plain.items()}
    if origin in {tuple, list, Sequence}:
        return tuple(from_plain(inner[0], each) for each in plain)
    if isinstance(plain, dict):
        [(name, cells)] = plain.items()
        return np.array(cells, _TYPES[name])
    return date.fromisoformat(plain) if kind is date else plain
