import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.language_models import FakeListChatModel
from pydantic import BaseModel

from kernelwright import MockChatModel, RecordingChatModel, ReplayChatModel
from kernelwright.errors import BudgetError, InputError, ReplayMismatchError
from kernelwright.models import chat
from kernelwright.models.budget import Budget
from kernelwright.models.exchange import Exchange, Message, Place, Reply, Request
from kernelwright.models.mock import MockModel
from kernelwright.models.recorder import Recorder
from kernelwright.models.recording import exchange_path, read_exchange, write_exchange


def request(number, text="hello"):
    return Request(Place("k", "stage", number), (Message("user", text),))


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "a-planted-secret")
    recording = RecordingChatModel(FakeListChatModel(responses=["one two  three", "four"]), "talk", tmp_path)
    recording.invoke("first, with a-planted-secret")
    recording.invoke("second")
    return tmp_path


def test_a_replay_streams_with_a_wait_per_token(recorded, monkeypatch):
    waits = []
    monkeypatch.setattr(chat, "sleep", waits.append)
    replay = ReplayChatModel("talk", recorded, seconds_per_token=0.25)

    tokens = [chunk.text for chunk in replay.stream("first, with a-planted-secret") if chunk.text]

    assert (tokens, waits, replay.invoke("second").text) == (["one", " two", "  three"], [0.25] * 3, "four")


def test_a_recording_holds_no_secret(recorded):
    assert "first, with [MY_API_KEY]" in (recorded / "talk/chat/chat-1.yaml").read_text()


def test_strict_replay_wants_the_same_prompts_in_the_same_order(recorded):
    with pytest.raises(ReplayMismatchError, match=r"-first, .*\n\+second"):
        ReplayChatModel("talk", recorded).invoke("second")
    assert ReplayChatModel("talk", recorded, strict=False).invoke("second").text == "one two  three"


def test_a_recording_from_a_later_version_is_refused(recorded):
    path = recorded / "talk/chat/chat-1.yaml"
    path.write_text(path.read_text().replace("version: 1", "version: 99"))
    with pytest.raises(InputError, match="version 99"):
        ReplayChatModel("talk", recorded).invoke("first")


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    text=st.text(st.sampled_from(" \n\r\t#:-'\"\\\x85\u2028\ufeff\x1bé") | st.characters(codec="utf-8"), max_size=30)
)
def test_any_text_survives_a_recording(text, tmp_path_factory):
    folder, exchange = tmp_path_factory.getbasetemp() / "any", Exchange(request(1, text), Reply(text, "m"))
    write_exchange(folder, exchange)
    assert read_exchange(exchange_path(folder, exchange.request.place)) == exchange


def test_the_mock_answers_anything_and_says_what_it_is():
    class Plan(BaseModel):
        steps: list[str]
        count: int
        why: str

    assert "mock" in MockChatModel().invoke("anything").text
    assert "mock" in MockChatModel().with_structured_output(Plan).invoke("anything").why


@pytest.mark.parametrize(("limits", "calls"), [({"calls": 2}, 2), ({"tokens": 1}, 1), ({"seconds": 0}, 0)])
def test_a_budget_stops_further_calls(tmp_path, limits, calls):
    recorder = Recorder(MockModel(), tmp_path, Budget(**limits))
    for number in range(calls):
        recorder.ask(request(number))
    with pytest.raises(BudgetError, match=next(iter(limits))):
        recorder.ask(request(calls))


def test_a_resumed_run_pays_for_no_reply_twice_but_counts_its_cost(tmp_path):
    write_exchange(tmp_path, Exchange(request(1), Reply("paid for", "m", dollars=2.0)))
    recorder = Recorder(MockModel(), tmp_path, Budget(dollars=1), resume=True)

    assert recorder.ask(request(1)).text == "paid for"
    with pytest.raises(BudgetError, match="dollars"):
        recorder.ask(request(2))
