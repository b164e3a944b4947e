import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

from kernelwright.config.loading import load_project
from kernelwright.errors import InputError

FULL = """\
pipelines:
  mine: &shared
    description: no  # café
    kernels:
      source: kernels/a.c
      inputs: inputs.py
      knobs: {TILE: [08, 16, 1e-6], MODE: no}
      rtol: 1e-6
      flags: -Iinclude
    model: {name: "openai:m", options: {temperature: 0.5, stop: "1"}}
    allow_unconfined: no
  other:
    <<: *shared
    budget: {rewrites: 2}
"""


def test_yamls_traps_are_read_as_people_mean_them(write, tmp_path):
    pipelines = load_project(write("project/p.yaml", FULL)).pipelines
    mine, (kernel,) = pipelines["mine"], pipelines["other"].kernels

    assert (mine.description, mine.allow_unconfined, kernel.rtol) == ("no", False, 1e-6)
    assert kernel.knobs == {"TILE": ["08", 16, "1e-6"], "MODE": ["no"]}
    assert mine.model.options == {"temperature": 0.5, "stop": "1"}
    folder = tmp_path / "project"
    assert (kernel.source, kernel.inputs, kernel.flags) == (
        f"{folder}/kernels/a.c",
        folder / "inputs.py",
        [f"-I{folder}/include"],
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "latin-1"])
def test_a_file_as_people_save_it_gives_the_same_pipelines(write, encoding):
    path = write("p.yaml", FULL)
    clean = load_project(path)
    path.write_bytes(FULL.rstrip().replace("\n", "\r\n").encode(encoding))
    assert load_project(path) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "      inputs:",
            "      input:",
            r"line 6: pipelines.mine.kernels.input: unknown key 'input'.\nDid you mean 'inputs'",
        ),
        ("rtol: 1e-6", "rtol: small", r"line 8: pipelines.mine.kernels.rtol: it should be a valid number.*'small'"),
        ("      source: kernels/a.c\n", "", r"line 4: pipelines.mine.kernels: the key 'source' is missing"),
        ("kernels/a.c", "suite:stencl", r"line 4: .*\nDid you mean 'stencil'"),
        ("allow_unconfined: no", "strategy: evolv", r"line 11: pipelines.mine.strategy: .*\nDid you mean 'evolve'"),
        ("allow_unconfined: no", "model: mock", r"line 11: pipelines.mine.model: this key is at line 10 already"),
        ("    budget", "\tbudget", r"line 14: not valid YAML.*\nIndent with spaces"),
        ("pipelines:", "pipeline:", r"line 1: .*\nDid you mean 'pipelines'"),
        ("no  #", "[" * 99, r"line 3: over the limit of 30 levels"),
        ("no  #", "&loop [*loop] #", r"over the limit of 30 levels"),
        ("no  #", "x" * 300_000, r"over the limit of 262,144 bytes.\nTo raise it, set KERNELWRIGHT_MAX_YAML_BYTES"),
    ],
    ids=lambda text: text[:20],
)
def test_an_error_gives_the_line_the_key_and_the_remedy(write, old, new, message):
    with pytest.raises(InputError, match=message):
        load_project(write("p.yaml", FULL.replace(old, new)))


def test_aliases_cannot_multiply_without_end(write):
    lines = ["a0: &a0 [x]"] + [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(InputError, match="aliases expanded"):
        load_project(write("p.yaml", "\n".join(lines)))


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(at=st.integers(0, len(FULL)), length=st.integers(0, 12), put=st.text(":-[]{}&*!|>'\"#\n\t ~a1", max_size=4))
def test_a_damaged_file_gives_pipelines_or_our_own_error(at, length, put, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "damaged.yaml"
    path.write_text(FULL[:at] + put + FULL[at + length :], encoding="utf-8")
    with contextlib.suppress(InputError):
        assert load_project(path).pipelines


def test_the_shipped_pipelines_are_valid_and_found_from_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_project().pipelines.keys() == load_project(ROOT / "pipelines.yaml").pipelines.keys()
    assert len(load_project().pipeline("default").kernels) >= 4
