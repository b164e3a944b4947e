import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SCALE, fenced

from kernelwright.errors import ReplyError
from kernelwright.models.exchange import Reply
from kernelwright.models.parsing import parse_json, parse_python_rewrite, parse_rewrite, parse_script
from kernelwright.strategies.replies import whole_text

quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)
CODE = SCALE.rstrip()
prose = st.text("abc {}()\n.*#", max_size=40).map(lambda text: text + "\n")
pieces = st.sampled_from(
    ["```", "```c\n", "```json\n", "~~~", "\n", "<think>", "</think>", "{", "}", '"knobs":', "[1]", CODE]
)


@pytest.mark.parametrize(
    "reply",
    [
        fenced(CODE),
        fenced(CODE, ""),
        fenced(CODE, "C++").replace("\n", "\r\n"),
        CODE,
        f"Here it is: ```c\n{CODE}```",
        "thinking with no opening tag " + fenced("void scale() {}") + "</think>" + fenced(CODE),
        fenced(CODE) + "Call it so:\n" + fenced("scale(a, b, n);") + fenced("gcc scale.c", "sh"),
        fenced(CODE) + "```\nThat fence was one too many.",
        fenced(CODE) + "```sh\ngcc scale.c",
        "1. Do this:\n" + "".join(f"   {line}\n" for line in fenced(CODE).splitlines()),
    ],
)
def test_the_kernel_is_found(reply):
    assert parse_rewrite(reply, "scale").code == SCALE


@pytest.mark.parametrize(
    "listing",
    [
        '{"knobs": {"A": [1, "2"], "B": true}, "restrictions": "A > B"}',
        '{"A": [1, 2], "B": [1], "restrictions": ["A > B"]}',
    ],
)
def test_knobs_are_read_in_the_forms_that_models_use(listing):
    rewrite = parse_rewrite(fenced(CODE) + fenced(listing, "json"), "scale")
    assert (rewrite.knobs, rewrite.restrictions) == ({"A": (1, 2), "B": (1,)}, ("A > B",))


def test_the_script_is_the_block_that_sets_input():
    assert (
        parse_script(fenced(CODE) + fenced("input = [1]", "python") + fenced("print(1)", "python")) == "input = [1]\n"
    )


@quick
@given(prose, prose, prose)
def test_no_prose_or_thinking_changes_the_code(thinking, before, after):
    assert parse_rewrite(f"<think>{thinking}</think>{before}{fenced(CODE)}{after}", "scale").code == SCALE


@quick
@given(st.lists(pieces | st.text(max_size=5), max_size=12).map("".join))
def test_any_text_gives_an_answer_or_a_reply_error(text):
    for parse in (parse_script, parse_json, lambda text: parse_rewrite(text, "scale").code):
        with contextlib.suppress(ReplyError):
            assert parse(text) is not None


MODULE = "import torch\n\nclass ModelNew(torch.nn.Module):\n    shape = {'n': 1}\n"


@pytest.mark.parametrize(
    "reply",
    [
        fenced(MODULE, "python"),
        fenced(MODULE, ""),
        MODULE,
        fenced("void f() {}", "cpp") + fenced(MODULE, "Python").replace("\n", "\r\n"),
        fenced(MODULE, "py") + "Call it so:\n" + fenced("import k\nk.ModelNew()(x)", "python"),
        fenced(MODULE, "python") + "The heart of it:\n" + fenced("class ModelNew: ...", "python"),
        fenced(MODULE.replace("1", "2"), "python") + "No, rather:\n" + fenced(MODULE, "python"),
    ],
)
def test_a_rewrite_in_python_is_the_last_whole_file(reply):
    assert parse_python_rewrite(reply, "ModelNew").code == MODULE


def test_a_rewrite_in_python_has_knobs_and_may_be_cut_off():
    listing = fenced('{"knobs": {"T": [1, 2]}, "restrictions": ["T > 0"]}', "")
    rewrite = parse_python_rewrite(fenced(MODULE, "python") + listing, "ModelNew")

    assert (rewrite.code, rewrite.knobs, rewrite.restrictions) == (MODULE, {"T": (1, 2)}, ("T > 0",))
    with pytest.raises(ReplyError, match="cut off"):
        parse_python_rewrite(fenced("x = 1", "python") + "```python\nimport torch\n", "ModelNew")


FORMS = {
    "c": (lambda text: parse_rewrite(text, "scale"), CODE, "c"),
    "python": (lambda text: parse_python_rewrite(text, "ModelNew"), MODULE, "python"),
    "script": (parse_script, "n = dim(100)\ninput = [np.zeros(n), n]", "python"),
}
listings = st.dictionaries(st.sampled_from(["TILE", "UNROLL"]), st.lists(st.integers(1, 99), min_size=1, max_size=3))


@pytest.mark.parametrize("form", FORMS)
@settings(quick, max_examples=25)
@given(drafts=st.lists(listings, max_size=2), knobs=listings, between=prose)
def test_no_truncation_of_a_good_reply_gives_another_kernel_or_other_knobs(form, drafts, knobs, between):
    parse, code, tag = FORMS[form]
    pieces = []
    for number, listing in enumerate([*drafts, knobs]):
        pieces += [between, fenced(f"{code}\n#if {number}", tag), fenced(json.dumps({"knobs": listing}), "json")]
    reply, ends = "".join(pieces), [len("".join(pieces[:n])) for n in range(len(pieces) + 1)]
    whole = parse(reply)
    # Where nothing says that it was cut, the text can tell from a block's tag to the end of its last line.
    in_a_block = {
        cut
        for piece, start, end in zip(pieces, ends, ends[1:], strict=False)
        for cut in range(start + len("```j"), end - len("\n```\n"))
        if piece.startswith("```")
    }

    for cut in range(len(reply)):
        for is_told in (True, False) if cut in in_a_block else (True,):
            with contextlib.suppress(ReplyError):
                assert parse(whole_text(Reply(reply[:cut], "model", cut_off=is_told))) == whole, reply[:cut]


def test_knobs_that_lack_only_their_closing_fence_are_whole():
    assert parse_rewrite(fenced(CODE) + '```json\n{"A": [1, 2]}', "scale").knobs == {"A": (1, 2)}


def test_knobs_whose_fence_closes_on_their_own_line_are_whole():
    assert parse_rewrite(fenced(CODE) + '```json\n{"A": [1, 2]}```\nEnjoy', "scale").knobs == {"A": (1, 2)}


def test_json_that_is_cut_off_does_not_yield_its_draft():
    with pytest.raises(ReplyError, match="cut off"):
        parse_json(fenced('{"tile": 8}', "json") + 'No:\n```json\n{"tile": 1')


def test_reasoning_that_never_ends_is_named():
    with pytest.raises(ReplyError, match="only reasoning"):
        parse_rewrite("<think>Perhaps this:\n" + fenced(CODE), "scale")
