"""A digest of a user's own method or architecture, so that results of other code under its name are not reused."""

import hashlib
from functools import partial
from types import CodeType, FunctionType

_LIBRARY_NAMES = ("amc_zoo", "keras", "tensorflow", "builtins", "functools", "typing", "abc")


def compute_code_digest(definitions: dict[str, object]) -> str:
    """Return a digest of classes and functions by registered name, equal in every process; empty if all are built in.

    It covers base classes, class attributes, defaults and closures, but not globals that the code refers to.
    """
    if all(_is_built_in(name, definition) for name, definition in definitions.items()):
        return ""
    return hashlib.sha256(repr(_describe_value(definitions, ())).encode()).hexdigest()[:12]


def _is_built_in(name: str, definition: object) -> bool:
    """Return whether `definition` is amc_zoo's own, under its own name."""
    return _is_library_code(definition) and getattr(definition, "__name__", "").lower() == name.replace("-", "")


def _is_library_code(definition: object) -> bool:
    return str(getattr(definition, "__module__", "")).partition(".")[0] in _LIBRARY_NAMES


def _describe_value(value: object, ancestor_ids: tuple[int, ...]) -> object:
    """Return nested lists that hold no memory address. `ancestor_ids` ends cycles."""
    if id(value) in ancestor_ids:
        return None
    match value:
        case None | int() | float() | complex() | str() | bytes():
            return value
        case tuple() | list():
            children = list(value)
        case dict():
            children = list(value.items())
        case staticmethod() | classmethod():
            children = [value.__func__]
        case partial():
            children = [value.func, value.args, value.keywords]
        case property():
            children = [value.fget]
        case CodeType():
            children = [value.co_code, value.co_names, value.co_consts]
        case FunctionType() if not _is_library_code(value):
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            children = [value.__code__, value.__defaults__, value.__kwdefaults__, closure]
        case type() if not _is_library_code(value):
            members = {name: item for name, item in vars(value).items() if callable(item) or name[:2] != "__"}
            children = [value.__bases__, members]
        case _:
            return getattr(value, "__qualname__", type(value).__qualname__)
    return [_describe_value(child, (*ancestor_ids, id(value))) for child in children]
