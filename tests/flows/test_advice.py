import ast
import re
from pathlib import Path

import pytest
from support import ROOT

from kernelwright.common.files import home
from kernelwright.config.forms import PastedForm, PipelineForm
from kernelwright.config.schema import BudgetEntry, KernelEntry, ModelEntry, Pipeline
from kernelwright.flows.advice import KEYS, Advice

FLAG = re.compile(r"(?<![^\s(])--[a-z][-a-z]*")
# No served run shows what these say, or it is a command to run as it stands.
FOR_THE_TERMINAL = re.compile(
    r"(cli|leaderboard|tuner|service|suite)/|api/(checking|applying|sets)|tracking/history"
    r"|flows/(advice|launch|leaderboard|dead_runs)"
)
NOT_OURS_TO_SET = {"--gpus", "--candidate-kernel", "--candidate-param", "--time"}
"""Docker's, and those of `check`."""


@pytest.fixture
def pasted():
    return Advice(PastedForm, Path("/project"), home("runs", "20260101-000000-abcdef"))


@pytest.fixture
def listed(pasted):
    return Advice(PipelineForm, pasted.project, pasted.folder)


def sentences_with_flags():
    package = ROOT / "kernelwright"
    for path in (path for folder in package.iterdir() if folder.is_dir() for path in folder.rglob("*.py")):
        if FOR_THE_TERMINAL.match(str(path.relative_to(package))):
            continue
        nodes = list(ast.walk(ast.parse(path.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        parts = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
        for node in (node for node in nodes if node not in docstrings and node not in parts):
            pieces = node.values if isinstance(node, ast.JoinedStr) else [node]
            texts = [one.value if isinstance(one, ast.Constant) else "X" for one in pieces]
            if all(isinstance(text, str) for text in texts) and " " in (text := "".join(texts)) and FLAG.search(text):
                yield text.strip()


def test_every_flag_that_a_message_names_has_a_translation(pasted, listed):
    sentences = list(sentences_with_flags())
    assert len(sentences) > 40
    reworded = [advice.reword(sentence) for sentence in sentences for advice in (pasted, listed)]
    assert [text for text in reworded if set(FLAG.findall(text)) - NOT_OURS_TO_SET] == []


def test_every_translation_is_a_real_field_or_key():
    known = {name for model in (PastedForm, KernelEntry, ModelEntry, Pipeline) for name in model.model_fields}
    known |= {f"budget.{name}" for name in BudgetEntry.model_fields}
    assert {key.partition(":")[0] for key in KEYS.values()} <= known


@pytest.mark.parametrize(
    ("text", "for_pasted", "for_listed"),
    [
        (
            "Name one with --kernel.",
            "Name one with the field Entry Point.",
            "Name one with `kernel` in pipelines.yaml.",
        ),
        (
            "Choose one, as in --kernel blur (in a pipeline: `kernel`).",
            "Choose one, as in blur in the field Entry Point.",
            "Choose one, as in `kernel: blur` in pipelines.yaml.",
        ),
        ("It spent its budget (--max-seconds).", *["It spent its budget (the field Time limit)."] * 2),
        (
            "Set a tolerance with --rtol and --atol.",
            "Set a tolerance with `rtol` and `atol` in pipelines.yaml. "
            "This form has no field for that, so the kernel would have to be listed there.",
            "Set a tolerance with `rtol` and `atol` in pipelines.yaml.",
        ),
        ("To go on, repeat the command with --resume 2026-ab", *["To go on, press Retry on the pipeline's run"] * 2),
    ],
)
def test_a_flag_becomes_the_forms_field_or_else_the_files_key(text, for_pasted, for_listed, pasted, listed):
    assert (pasted.reword(text), listed.reword(text)) == (for_pasted, for_listed)


@pytest.mark.parametrize(
    "text",
    [
        "k.c:3:9: error: expected ';' before --timeout",
        "gcc: error: unrecognized command-line option --device",
        "    3 | return --kernel;",
        "inputs.py, line 2: ValueError: pass --inputs",
        "One that survived: line 6, changed constant: while (--timeout > (0 + 1)) {}",
        "Unknown: '--model', --modelling, a--model and /other/project/k.c",
    ],
)
def test_what_a_compiler_or_the_user_wrote_stays(text, pasted, write):
    assert pasted.quoting([write("k.c", "while (--timeout > 0) {}")]).reword(text) == text


def test_files_lose_the_servers_folders(pasted, listed):
    assert pasted.reword(f"{pasted.folder}/pasted.c cannot be used.") == "pasted.c cannot be used."
    assert listed.reword("/project/src/k.c cannot be used.") == "src/k.c cannot be used."


def test_a_script_of_ours_is_shown_and_no_other_file(pasted, write):
    hint = "Edit the starter script {}, and pass it with --inputs."
    (starter := home("starters") / "advised_inputs.py").write_text("input = [--timeout]\n")
    shown = "Edit the script below, and put it in the field Input script.\nThe script:\ninput = [--timeout]"

    assert pasted.reword(hint.format(starter)) == pasted.reword(shown) == shown
    assert "hidden" not in pasted.reword(hint.format(write("private.py", "hidden")))
