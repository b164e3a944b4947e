"""An evaluation's flags, spelled as in CompilerGym."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from kernelwright.devices.cpu.facts import usable_cores
from kernelwright.errors import suggest
from kernelwright.leaderboard.dataset import DatasetKind

_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def parse_flags(environment: str, kind: DatasetKind, budget: int | None) -> argparse.Namespace:
    """Exits with status 2 on a bad flag."""
    parser = argparse.ArgumentParser(
        description=f"Evaluates this script's policy for the {environment} leaderboard.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--helpfull", action="store_true", default=argparse.SUPPRESS, help="show the script's own absl flags too")
    add("--n", type=_at_least(1), default=10, help="runs per benchmark")
    add("--leaderboard_results", type=Path, default=f"{environment}-results.csv", metavar="CSV", help="the rows")
    add("--leaderboard_logfile", type=Path, default=f"{environment}-results.log", metavar="LOG", help="the log")
    add("--test_dataset", default=kind.bundled_name, metavar="FOLDER", help=f"a folder of {kind.holds}")
    add("--max_benchmarks", type=_at_least(0), default=0, metavar="N", help="only the first N by name; 0 is all")
    add("--seed", type=_at_least(0), default=0, help="with a run's benchmark and number, it seeds the run")
    if budget:
        add("--budget", type=_at_least(1), default=budget, help="configurations that a run may try")
    _add_switch(parser, "resume", False, "keep the file's rows, and do only the missing runs")
    _add_switch(parser, "validate", True, "replay every row at the end")

    absl = sys.modules.get("absl.flags")
    flags, rest = parser.parse_known_args()
    if "helpfull" in flags:
        print(parser.format_help(), absl.FLAGS.get_help() if absl else "", sep="\n")
        parser.exit()
    if absl:
        rest = _share_with_absl(absl, parser, flags, rest)
    if rest:
        known = ["--novalidate", *(f"--{name}" for name in vars(flags))]
        parser.error(f"unknown argument {rest[0]}. {suggest(rest[0].partition('=')[0], known)}")
    return flags


def _at_least(least: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        with suppress(ValueError):
            if least <= int(text) < 10**9:
                return int(text)
        raise argparse.ArgumentTypeError(f"give a whole number from {least} to {10**9 - 1}, not {text!r}")

    return convert


def _add_switch(parser: argparse.ArgumentParser, name: str, default: bool, help_text: str) -> None:
    def truth(text: str) -> bool:
        if text.lower() not in _TRUTH:
            raise argparse.ArgumentTypeError(f"give true or false, not {text!r}")
        return _TRUTH[text.lower()]

    parser.add_argument(f"--{name}", nargs="?", const=True, default=default, type=truth, metavar="BOOL", help=help_text)
    parser.add_argument(
        f"--no{name}", dest=name, action="store_false", default=argparse.SUPPRESS, help=f"the same as --{name}=false"
    )


def _share_with_absl(
    absl: ModuleType, parser: argparse.ArgumentParser, flags: argparse.Namespace, rest: list[str]
) -> list[str]:
    """CompilerGym scripts define flags of their own with absl, and read ours and its `nproc` from there."""
    ours: dict[str, Any] = {
        name: str(value) if isinstance(value, Path) else value for name, value in vars(flags).items()
    }
    define = {str: absl.DEFINE_string, int: absl.DEFINE_integer, bool: absl.DEFINE_boolean}
    for name, value in {**ours, "nproc": usable_cores()}.items():
        if name not in absl.FLAGS:
            define[type(value)](name, value, "See --help.")
        elif name in ours and any(word.partition("=")[0] == f"--{name}" for word in sys.argv):
            absl.FLAGS[name].value = value
    try:
        return list(absl.FLAGS([parser.prog, *rest], known_only=True)[1:])
    except absl.Error as error:
        parser.error(str(error))
