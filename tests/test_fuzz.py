"""Each parser of ours is given damaged copies of good input. It answers, or raises an error of ours."""

import os
import random
import re
from contextlib import suppress

import pytest
from support import ROOT

from kernelwright.config.loading import load_project
from kernelwright.errors import KernelwrightError
from kernelwright.history.journal import Journal
from kernelwright.kernel.expressions import constant_value
from kernelwright.kernel.geometry import geometry_probe, read_geometry
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import resolve_knobs, with_values
from kernelwright.kernel.parser import parse_signature
from kernelwright.kernel.source import read_source
from kernelwright.languages.cuda.expansion import read_expansion
from kernelwright.languages.cuda.host_code import DeviceCode
from kernelwright.languages.cuda.library import with_library
from kernelwright.languages.registry import language_of
from kernelwright.leaderboard.results import read_results
from kernelwright.models import parsing
from kernelwright.models.recording import read_exchange
from kernelwright.sweep.cache_file import read_cache
from kernelwright.sweep.space import Space
from kernelwright.tracking.record import read_record

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
RUN = ROOT / "tests/formats/1/run/prefix"
PIECES = [*"(){}[]<>,;:*&#\"'\\/-=!%\n\t\0é", "", "null", "-1", "0", "1e999", "9" * 5000, "/*", "```", "void", "const"]


def damaged(text, rng):
    tokens = re.findall(r"\w+|\s+|.", text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(tokens) + 1)
        tokens[at : at + rng.choice([0, 1, 1, 1, 2, 5, 10**6])] = [rng.choice(rng.choice([PIECES, tokens or PIECES]))]
    return "".join(tokens)


def sources(*suffixes):
    folders = ("tests/kernels_as_written", "kernelwright/suite", "examples")
    return sorted(path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in suffixes)


def read_kernel(path):
    source = read_source(path)
    with_values(source, {knob.name: 1 for knob in resolve_knobs(source, {})})
    signature = parse_signature(source)
    language_of(source).widened(Kernel(source, signature))
    language_of(source).mutants(Kernel(source, signature))


def read_launch_macro(path):
    signature = parse_signature(read_source(ROOT / "examples/scale/scale.cu"))
    probe = next(line for line in geometry_probe(signature).splitlines() if '"grid_div_x"' in line)
    read_geometry(probe.rpartition(" ")[0] + " " + path.read_text(), signature)


def read_restriction(path):
    constant_value(path.read_text())
    Space.restricted({"A": (0, 1, 8), "B": (2.5, "float")}, [path.read_text()])


def read_reply(path):
    for parse in (parsing.parse_script, parsing.parse_json, lambda text: parsing.parse_rewrite(text, "prefix")):
        with suppress(KernelwrightError):
            parse(path.read_text())


def read_device_code(path):
    text = path.read_text()
    with_library(DeviceCode(read_expansion(f"{text}\nkernelwright_names k").lines, [text]), [])


PARSERS = {
    "kernel": (read_kernel, sources(".c", ".cpp", ".cu", ".cl")),
    "device code": (read_device_code, sources(".cu")),
    "launch macro": (read_launch_macro, ["min(128, (n + 255u) / 256) * sizeof(float) + (block_size_x << 1)"]),
    "restriction": (read_restriction, ["A * 4 <= 2 ** 5 && B != 'float' or max(A, 1) % 2 in (0, 1)", "(64u + 2) / 3"]),
    "reply": (read_reply, [read_exchange(path).reply.text for path in sorted(RUN.glob("*.yaml"))]),
    "pipelines": (load_project, [ROOT / "pipelines.yaml", ROOT / "kernelwright/cli/starter/pipelines.yaml"]),
    "recording": (read_exchange, sorted(RUN.glob("*.yaml"))),
    "journal": (Journal, [RUN / "measurements.jsonl"]),
    "record": (lambda path: read_record(path.parent), [RUN / "record.json"]),
    "cache file": (lambda path: read_cache(path).space, [RUN / "sweeps/one_prompt-2.json"]),
    "results": (read_results, ["".join((ROOT / "leaderboard/kernel_tuning/pso.csv").read_text().splitlines(True)[:3])]),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_gives_an_answer_or_our_own_error(name, tmp_path):
    parse, samples = PARSERS[name]
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        sample = rng.choice(samples)
        path = tmp_path / getattr(sample, "name", "sample")
        path.write_text(damaged(sample if isinstance(sample, str) else sample.read_text(errors="replace"), rng))
        try:
            with suppress(KernelwrightError):
                parse(path)
        except Exception as error:
            error.add_note(f"Seed {seed} left its input in {path}.")
            raise
