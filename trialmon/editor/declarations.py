"""What a pydantic declaration says of a setting: its label, its help and the shape of its value."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator
from pydantic.fields import FieldInfo

from trialmon_analyses.phrasing import capitalised, spoken
from trialmon_analyses.settings import ALL_ARMS, Name

from .values import Spelling

_NAME = get_args(Name)[1]


@dataclass(frozen=True)
class Shape:
    #: How the value is typed in one box, if it can be.
    spelling: Spelling | None = None
    choices: tuple[Any, ...] = ()
    is_flag: bool = False
    #: The models whose keys it may have in place of that.
    models: tuple[type[BaseModel], ...] = ()
    #: For a table of like entries: the shapes of its keys and of its values.
    keys: "Shape | None" = None
    entries: "Shape | None" = None

    @property
    def is_numeric(self) -> bool:
        return bool(self.spelling and self.spelling.leaf == "value" and not self.models)


ANYTHING = Shape(Spelling(listed=True, bare=True))


@dataclass(frozen=True)
class Setting:
    key: str
    label: str
    shape: Shape
    help: str = ""
    required: bool = False
    #: As a protocol would write it.
    default: Any = None
    examples: tuple[Any, ...] = ()
    #: Whether a table by name may be given as one value for all.
    once_for_all: bool = False


def label_of(key: object) -> str:
    return capitalised(spoken(str(key)))


def shape_of(annotation: Any, metadata: Iterable[Any] = ()) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return shape_of(arguments[0], [*metadata, *arguments[1:]])
    if origin in {Union, UnionType}:
        return _either([shape_of(each, metadata) for each in arguments if each is not NoneType])
    if origin is Literal:
        return Shape(Spelling("text" if isinstance(arguments[0], str) else "value"), arguments)
    if origin in {tuple, list, set, frozenset} and arguments:
        item = shape_of(arguments[0]).spelling
        return Shape(Spelling(item.leaf if item else "value", listed=True))
    if origin in {dict, Mapping} and arguments and arguments[1] is not Any:
        return Shape(keys=shape_of(arguments[0]), entries=shape_of(arguments[1]))
    if annotation is str:
        return Shape(Spelling("name" if _NAME in metadata else "text"))
    if annotation is not Any and isinstance(annotation, type):
        if issubclass(annotation, BaseModel):
            return Shape(models=(annotation,))
        return Shape(Spelling(), is_flag=annotation is bool)
    return ANYTHING


def _either(shapes: list[Shape]) -> Shape:
    if len(shapes) == 1:
        return shapes[0]
    models = tuple(model for each in shapes for model in each.models)
    spellings = {each.spelling for each in shapes if each.spelling}
    if len(spellings) > 1:
        return replace(ANYTHING, models=models)
    if not spellings and not models:
        return ANYTHING
    return Shape(next(iter(spellings), None), models=models)


def _as_written(value: Any) -> Any:
    if isinstance(value, BaseModel):
        given = (name for name in type(value).model_fields if name in value.model_fields_set)
        return {name: _as_written(getattr(value, name)) for name in given}
    if isinstance(value, dict):
        return _as_written(value.get(ALL_ARMS)) or None
    if isinstance(value, tuple | list):
        items = [_as_written(each) for each in value]
        return items[0] if len(items) == 1 and isinstance(items[0], list) else items or None
    return value if isinstance(value, str | int | float) else None


def _is_rewritten(model: type[BaseModel], name: str, field: FieldInfo) -> bool:
    validators = model.__pydantic_decorators__.field_validators.values()
    return any(isinstance(each, BeforeValidator) for each in field.metadata) or any(
        name in each.info.fields and each.info.mode == "before" for each in validators
    )


@cache
def settings_of(model: type[BaseModel]) -> dict[str, Setting]:
    found = {}
    for name, field in model.model_fields.items():
        key, required = field.alias or name, field.is_required()
        default = None if required else field.get_default(call_default_factory=True)
        found[key] = Setting(
            key,
            field.title or label_of(key),
            shape_of(field.annotation, field.metadata),
            field.description or "",
            required,
            _as_written(default),
            tuple(field.examples or ()),
            _is_rewritten(model, name, field),
        )
    return found
