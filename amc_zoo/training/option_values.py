"""Checks on the values of `--set` options, which a constructor would otherwise replace or misread."""

import math
from inspect import Parameter
from numbers import Integral, Real
from typing import Any

from amc_zoo.errors import InputError


def validate_option_value(parameter: Parameter, value: Any) -> None:
    """Raise `InputError` unless `value` suits a constructor's boolean or numeric `parameter`."""
    if value is None and parameter.default is None:
        return
    if parameter.annotation in (bool, bool | None):
        if value not in (False, True):
            raise InputError(f"{parameter.name} takes true or false; got {value!r}")
        return
    is_integer = parameter.annotation in (int, int | None)
    if not is_integer and parameter.annotation not in (float, float | None):
        return
    if isinstance(value, bool) or not isinstance(value, Integral if is_integer else Real) or not math.isfinite(value):
        raise InputError(f"{parameter.name} takes {'an integer' if is_integer else 'a finite number'}; got {value!r}")
    # For an option with an automatic default, constructors read 0 as a request for that default.
    if parameter.default is None and value == 0:
        raise InputError(f"{parameter.name} cannot be 0; omit it for the automatic value")
