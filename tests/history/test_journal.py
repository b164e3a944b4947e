import pytest

from kernelwright.errors import InputError
from kernelwright.history.journal import Journal


def test_a_journal_cut_at_any_byte_keeps_its_whole_lines_and_grows_again(tmp_path):
    path, values = tmp_path / "journal.jsonl", {"a": 1, "b": "x\né\u2028", "c": [1.5, None]}
    journal = Journal(path)
    for key, value in values.items():
        journal.add(key, value)
    whole = path.read_bytes()

    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        Journal(path).add("next", 2)
        finished = max(0, whole[: size + 1].count(b"\n") - 1)
        assert Journal(path).entries == dict(list(values.items())[:finished]) | {"next": 2}


@pytest.mark.parametrize("last_step", [lambda journal: journal.add("d", 4), Journal.flush])
def test_lines_that_a_full_disk_refuses_are_written_once_there_is_room(last_step, full_disk, tmp_path, warnings_logged):
    journal = Journal(tmp_path / "journal.jsonl")
    journal.add("a", 1)
    with full_disk(journal.path.stat().st_size + 9):
        journal.add("b", 2)
        journal.add("c", 3)
    assert (list(Journal(journal.path).entries), list(journal.entries)) == (["a"], ["a", "b", "c"])

    last_step(journal)

    assert Journal(journal.path).entries == journal.entries
    assert len(journal.path.read_text().splitlines()) == 1 + len(journal.entries)
    assert len(warnings_logged) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 1}\n{"key": "a", "va\n{"key": "b", "value": 2}\n', "damaged at line 2"),
        ('{"version": 99}\n', "format version 99"),
        ('{"key": "a", "value": 1}\n', "no version"),
    ],
)
def test_a_journal_that_cannot_be_trusted_is_refused_and_left_alone(text, message, write):
    path = write("journal.jsonl", text)
    with pytest.raises(InputError, match=message):
        Journal(path)
    assert path.read_text() == text
