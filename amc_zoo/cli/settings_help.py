"""The part of `--help` that lists the `--set` options."""

import argparse
import json
from importlib.util import find_spec
from typing import Any

from typer.core import TyperCommand

from amc_zoo.runs.run import BASE_PRESET
from amc_zoo.training.workflows import SMALL_MODEL


class SettingsCommand(TyperCommand):
    """A command whose help ends with the options of the method and the architecture on its command line."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)  # `--help` is handled before any other option has a value
        return super().parse_args(ctx, args)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        if not find_spec("keras"):
            return
        from amc_zoo.adaptation import list_method_options
        from amc_zoo.models import list_architecture_options

        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        for flag in ("--method", "--model"):
            parser.add_argument(flag, action="append")
        names = parser.parse_known_args(ctx.meta.get("arguments", []))[0]
        default_method = next(option.default for option in self.params if "--method" in option.opts) or "signal-match"
        sections = dict.fromkeys(names.method or [default_method], list_method_options)
        architectures = [name for name in names.model or [SMALL_MODEL] if name != BASE_PRESET]
        sections |= dict.fromkeys(architectures, list_architecture_options)
        for name, list_options in sections.items():
            with formatter.section(f"--set options of {name}, with their defaults"):
                formatter.write_dl([(option, _format_value(value)) for option, value in list_options(name).items()])


def _format_value(value: Any) -> str:
    return "automatic" if value is None else ",".join(value) if isinstance(value, tuple | list) else json.dumps(value)
