"""The `hyperflora` command: progress on stderr, one JSON object of outputs on stdout."""

from __future__ import annotations

import argparse
import atexit
import gc
import json
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from . import Feedback, UserError, __version__, run
from .operations import all_operations
from .parameters import Choice, Choices, Flag, Parameter
from .streams import claim_stdout


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See '{self.prog} --help'.")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="hyperflora", description="Species and diversity maps from imagery.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="operation", metavar="operation", required=True)
    for name, operation in all_operations().items():
        command = commands.add_parser(
            name, help=operation.title, description=" ".join(operation.help()), allow_abbrev=False
        )
        advanced = command.add_argument_group("advanced options")
        for parameter in operation.parameters().values():
            group = advanced if parameter.advanced else command
            group.add_argument(parameter.option, **_option_settings(parameter))
    return parser


def _option_settings(parameter: Parameter[Any]) -> dict[str, Any]:
    text = f"{parameter.label}. {parameter.help}"
    if isinstance(parameter, (Choice, Choices)):
        text += f" {'Any' if parameter.many else 'One'} of: {', '.join(parameter.options)}."
    if parameter.default not in (None, {}, []) and not isinstance(parameter, Flag):
        text += f" Default: {parameter.default}."
    settings: dict[str, Any] = {"help": text.replace("%", "%%"), "required": parameter.required}
    if isinstance(parameter, Flag):
        settings["action"] = "store_true"
    elif parameter.many:
        settings.update(nargs="+", action="extend")
    return settings


class _Console:
    def __init__(self) -> None:
        self._tenths = 0

    def __call__(self, kind: str, value: Any) -> None:
        if kind == "progress" and int(value * 10) > self._tenths:
            self._tenths = int(value * 10)
            print(f"{self._tenths * 10}%", file=sys.stderr)
        elif kind in ("info", "warning"):
            print(f"Warning: {value}" if kind == "warning" else value, file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    # As an exception, so that unfinished outputs are removed on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Imports leave a million lasting objects, which would be searched again and again, and at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        arguments = vars(build_parser().parse_args(argv))
        with claim_stdout() as stdout:
            outputs = run(arguments.pop("operation"), Feedback(_Console()), **arguments)
            print(json.dumps(outputs), file=stdout)
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Cancelled.", file=sys.stderr)
        return 130
    return 0
