import pytest

from kernelwright.common.document import Document
from kernelwright.errors import ConfigError

BASES = "base: &base {x: 1}\na: &a {<<: *base, y: a}\nb: &b {<<: *base, x: 2, y: b, z: b}\n"


@pytest.mark.parametrize("merge", ["<<", '"<<"', "'<<'"])
def test_own_keys_win_over_merged_ones_and_the_first_merged_over_the_next(write, merge):
    merged = Document(write("p.yaml", f"{BASES}c: {{z: own, {merge}: [*a, *b]}}"), "file").data["c"]
    assert list(merged.items()) == [("x", "1"), ("y", "a"), ("z", "own")]


def test_tabs_between_words_and_colons_within_them_are_read(write):
    text = "a:\tyes\t# why\nb: [suite:matmul, 010, 1:30, 1e3]\t\n"
    assert Document(write("p.yaml", text), "file").data == {"a": "yes", "b": ["suite:matmul", "010", "1:30", "1e3"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("c:\n  <<: *a\n  k: 1\n  k: 2", r"line 7: c.k: this key is at line 6 already"),
        ("c:\n  <<: *a\n  <<: *b", r"line 6: c.<<: this key is at line 5 already"),
        ("c:\n  <<: word", r"line 5: .*\nOnly a mapping can be merged"),
        ("c: &c {<<: *c}", r"line 4: .*over the limit of 30 levels"),
    ],
)
def test_a_bad_merge_gives_its_line(write, text, message):
    with pytest.raises(ConfigError, match=message):
        Document(write("p.yaml", BASES + text), "file")
