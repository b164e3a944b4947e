"""The bundled spaces, the submitted entries, and the tables in the docs."""

import math

import pytest
import yaml
from support import ROOT

from kernelwright.leaderboard.dataset import open_dataset
from kernelwright.leaderboard.llvm.execution import read_inputs
from kernelwright.leaderboard.llvm.program import PROGRAMS
from kernelwright.leaderboard.ranking import rank
from kernelwright.leaderboard.tables import as_markdown
from kernelwright.leaderboard.tuning.recorded import SPACES, load_space


def require_published(board):
    assert {entry.status for entry in board.entries} == {"ranked"}
    tables = as_markdown(board).partition("\n")[2]
    assert tables in (ROOT / "docs/leaderboards.md").read_text()


def test_each_bundled_space_has_a_row_for_every_configuration():
    dataset = open_dataset(SPACES, None)
    assert len(dataset.files) >= 6
    for name in dataset.files:
        knobs = yaml.safe_load((ROOT / "examples/leaderboard/live" / name / "space.yaml").read_text())["knobs"]
        assert len(load_space(dataset, name).times_ms) == math.prod(map(len, knobs.values())) >= 100


def test_each_bundled_program_has_inputs():
    dataset = open_dataset(PROGRAMS, None)
    assert len(dataset.files) >= 10
    assert read_inputs(dataset).keys() == dataset.files.keys()


@pytest.mark.parametrize(("environment", "validate"), [("kernel_tuning", True), ("llvm_instcount", False)])
def test_the_docs_hold_the_table_of_the_submitted_entries(environment, validate):
    require_published(rank([ROOT / "leaderboard" / environment], validate=validate))


@pytest.mark.soak
def test_the_submitted_llvm_entries_are_valid(llvm):
    board = rank([ROOT / "leaderboard/llvm_instcount"])
    if {entry.status for entry in board.entries} == {"other_terms"} and board.entries[0].note.startswith("It was made"):
        pytest.skip(board.entries[0].note)
    require_published(board)
