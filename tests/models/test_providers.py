"""The providers' real clients, against a loopback server that sends each fault and counts requests."""

import os
import select
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context

import httpx
import pytest
from langchain.chat_models import init_chat_model
from langchain_core.caches import InMemoryCache
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from loopback import KINDS, Step, serving
from pydantic import BaseModel

from kernelwright.errors import BudgetError, ModelError, ReplyError, SetupError
from kernelwright.models import caller, clients
from kernelwright.models.budget import Budget, tokens_of
from kernelwright.models.call import ending_calls
from kernelwright.models.chat import RecordingChatModel, StageChat, as_model
from kernelwright.models.command import CommandModel
from kernelwright.models.exchange import Message, Place, Request
from kernelwright.models.parsing import parse_rewrite
from kernelwright.models.provider import ProviderModel
from kernelwright.models.recorder import Recorder
from kernelwright.models.registry import KEY_VARIABLES, open_model
from kernelwright.models.replay import ReplayModel

KEY = "key-made-up-for-this-test"
CODE = "void k(float *x) { x[0] = 1; }\n"
PRICE = (1000, 2000)
PATIENCE = 60
"""Seconds after which a test fails instead of hanging."""
HOSTED = KINDS[:-1]
every_client = pytest.mark.parametrize("kind", KINDS)


def request(number=1, kernel="k"):
    return Request(Place(kernel, "stage", number), (Message("user", "hello, " * 30),))


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(caller, "pause", seconds.append)
    return seconds


@pytest.fixture
def start(monkeypatch, tmp_path, waits):
    """Gives a server, and a run's model that asks it."""
    for variables in KEY_VARIABLES.values():
        monkeypatch.setenv((*variables, "OLLAMA_API_KEY")[0], KEY)

    def start(kind, *script, budget=None, **settings):
        server = stack.enter_context(serving(kind, *script))
        return server, Recorder(open_model(server.settings(**settings)), tmp_path, budget, resume=True)

    with ExitStack() as stack:
        yield start


def endings(model):
    return [exchange.reply.ending for exchange in model.exchanges]


def gemini_429(*details, message="You exceeded your current quota, please check your plan and billing details."):
    error = {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message, "details": list(details)}
    return Step(status=429, body={"error": error})


def violation(quota, value="10"):
    kind = "type.googleapis.com/google.rpc.QuotaFailure"
    return {"@type": kind, "violations": [{"quotaId": quota, "quotaValue": value}]}


def refusal(status, kind, message):
    return Step(status=status, body={"type": "error", "error": {"type": kind, "code": kind, "message": message}})


RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"}


@every_client
def test_a_reply_streams_with_its_counts_and_price(start, kind):
    untidy = f"<think>```c\nvoid k() {{}}\n```</think>Before:\n```c\nint old;\n```\nAfter:\n```c\n{CODE}```\nDone."
    server, model = start(kind, Step(untidy, reasoning="hm", cached_tokens=4, reasoning_tokens=5), price=PRICE)

    reply = model.ask(request())

    assert (reply.text, reply.fault, reply.input_tokens, reply.output_tokens) == (untidy, None, 10, 20)
    assert (reply.cache_read_tokens, reply.reasoning_tokens) == ((None, None) if kind == "ollama" else (4, 5))
    assert (reply.dollars, parse_rewrite(reply.text, "k").code) == (pytest.approx(0.05), CODE)
    assert "X-Server-Timeout" not in server.headers[0]


@every_client
def test_a_price_is_the_users_or_unknown(start, kind):
    assert start(kind, Step("hi"))[1].ask(request()).dollars == (0 if kind == "ollama" else None)


@every_client
def test_a_server_that_gives_no_counts_still_spends_the_dollars(start, kind):
    server, model = start(kind, Step("hi " * 30, input_tokens=None), budget=Budget(dollars=0.1), price=PRICE)
    model.ask(request(1))
    with pytest.raises(BudgetError, match="dollars"):
        model.ask(request(2))
    assert len(server.requests) == 1


@pytest.mark.soak
@every_client
def test_a_slow_reply_that_keeps_coming_outlasts_the_timeout(start, kind):
    server, model = start(kind, Step("x" * 16 * 80, gap=0.05), timeout=3)
    reply = model.ask(request())
    assert (reply.fault, reply.seconds > 3, len(server.requests)) == (None, True, 1)


@every_client
@pytest.mark.parametrize("text", ["", "a start"])
def test_with_a_budget_of_one_call_a_silent_model_is_asked_once(start, waits, kind, text):
    server, model = start(kind, Step(text, then="hang"), budget=Budget(calls=1), timeout=0.3, price=PRICE)

    with pytest.raises(ModelError, match=r"silent for 0\.3 s\. It was asked once, and the budget allows no more"):
        model.ask(request(1))
    with pytest.raises(BudgetError):
        model.ask(request(2))

    assert server.hung_up.acquire(timeout=PATIENCE)
    (lost,) = model.exchanges
    assert (len(server.requests), waits, lost.reply.ending) == (1, [], "lost")
    assert min(tokens_of(lost), lost.reply.dollars) > 0


@every_client
def test_each_broken_stream_is_counted_and_retries_do_not_multiply(start, kind):
    server, model = start(kind, Step("a start", then="drop"), options={} if kind == "ollama" else {"max_retries": 5})
    with pytest.raises(ModelError, match="asked 3 times"):
        model.ask(request())
    assert (len(server.requests), endings(model)) == (3, ["lost"] * 3)


@pytest.mark.parametrize("limit", [{"tokens": 5}, {"dollars": 0.001}])
def test_a_broken_stream_spends_tokens_and_dollars(start, limit):
    server, model = start("openai", Step("a start", then="drop"), budget=Budget(**limit), price=PRICE)
    with pytest.raises(ModelError, match="budget allows no more"):
        model.ask(request())
    assert len(server.requests) == 1


@every_client
def test_requests_that_are_turned_away_back_off_and_cost_nothing(start, waits, kind):
    script = Step(status=429, headers={"Retry-After": 17}), Step(status=503), Step(status=500), Step("hi")
    server, model = start(kind, *script, budget=Budget(calls=1))

    assert (model.ask(request()).text, len(server.requests), endings(model)) == ("hi", 4, ["complete"])
    assert waits[0] == 17
    assert 1 <= waits[1] <= 2 <= waits[2] <= 4


@every_client
def test_a_long_outage_ends_and_shows_no_key(start, kind):
    server, model = start(kind, Step(f"no {KEY}", status=502))
    with pytest.raises(ModelError, match=r"HTTP 502.*no \[\w+_KEY\]"):
        model.ask(request())
    assert (len(server.requests), model.exchanges) == (3 + caller.FREE_RETRIES, [])


@every_client
def test_a_refused_connection_costs_nothing(start, kind):
    server, model = start(kind, Step(), budget=Budget(calls=1))
    server.shutdown()
    server.server_close()
    with pytest.raises(ModelError, match="asked 6 times"):
        model.ask(request())
    assert model.exchanges == []


def test_a_rate_limit_is_waited_out_unless_one_request_is_over_it(start):
    busy = Step("Rate limit reached for requests with a 1M context window", status=429)
    server, model = start("openai", busy, Step("Request too large for m on tokens per min", status=429))
    with pytest.raises(ModelError, match="too long for"):
        model.ask(request())
    assert len(server.requests) == 2


def test_a_gateways_timeout_may_be_billed(start):
    _, model = start("openai", Step(status=504), Step("hi"))
    model.ask(request())
    assert endings(model) == ["lost", "complete"]


def test_geminis_delay_is_honoured(start, waits):
    per_minute = gemini_429(violation("GenerateRequestsPerMinutePerProjectPerModel"), RETRY_INFO)
    _, model = start("google_genai", per_minute, Step("hi"))
    assert (model.ask(request()).text, waits) == ("hi", [37])


@every_client
@pytest.mark.parametrize("text", ["", "a start"])
def test_the_deadline_closes_the_stream(start, kind, text):
    budget = Budget(seconds=1000)
    server, model = start(kind, Step(text, then="hang"), budget=budget)
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(model.ask, request())
        assert server.waiting.acquire(timeout=PATIENCE)
        budget.deadline.end = 0
    assert isinstance(asked.exception(), BudgetError)
    assert (server.hung_up.acquire(timeout=PATIENCE), len(server.requests), endings(model)) == (True, 1, ["lost"])


def test_a_cancel_closes_the_streams_of_other_threads(start):
    server, model = start("openai", Step("a start", then="hang"))
    with ThreadPoolExecutor() as pool, ending_calls():
        asked = [pool.submit(copy_context().run, model.ask, request(number)) for number in (1, 2)]
        assert all(server.waiting.acquire(timeout=PATIENCE) for _ in asked)
    assert all(server.hung_up.acquire(timeout=PATIENCE) and "stopped" in str(one.exception()) for one in asked)
    assert (len(server.requests), endings(model)) == (2, ["lost", "lost"])


@every_client
def test_an_endless_reply_is_stopped_at_the_limit_and_counted(start, monkeypatch, kind):
    monkeypatch.setenv("KERNELWRIGHT_MAX_REPLY_BYTES", "3000")
    server, model = start(kind, Step("x" * 100, then="repeat"))
    with pytest.raises(ModelError, match="KERNELWRIGHT_MAX_REPLY_BYTES"):
        model.ask(request())
    assert (server.hung_up.acquire(timeout=PATIENCE), len(server.requests)) == (True, 1)
    assert tokens_of(model.exchanges[0]) > 1000


def test_a_resume_counts_what_was_lost_and_pays_for_nothing_again(start):
    _, first = start("openai", Step("a start", then="drop"), Step("hi"))
    first.ask(request(1))
    server, resumed = start("openai", Step("again"), budget=Budget(calls=2))

    assert resumed.ask(request(1)).text == "hi"
    with pytest.raises(BudgetError):
        resumed.ask(request(2))
    assert (server.requests, resumed.exchanges) == ([], first.exchanges)


NO_CREDIT = {"code": 402, "message": "Top up"}
PERMANENT = [
    ("openai", refusal(429, "insufficient_quota", "You exceeded your current quota"), "is spent.*current quota"),
    ("responses", Step(error={"code": "insufficient_quota", "message": "None left"}), "is spent.*None left"),
    ("anthropic", refusal(400, "invalid_request_error", "Your credit balance is too low"), "is spent.*too low"),
    ("anthropic", refusal(400, "invalid_request_error", "You have reached your specified API usage limits"), "spent"),
    ("anthropic", refusal(429, "rate_limit_error", "You have reached your monthly spend limit"), "is spent"),
    ("google_genai", gemini_429(violation("GenerateRequestsPerDayPerProjectPerModel"), RETRY_INFO), "is spent"),
    ("google_genai", gemini_429(violation("GenerateRequestsPerMinute", "0"), RETRY_INFO), "is spent"),
    ("google_genai", gemini_429(RETRY_INFO, message="Quota exceeded for metric: requests, limit: 0"), "is spent"),
    ("openai", Step(status=429, headers={"Retry-After": 7200}), "wait 7200 s"),
    ("ollama", Step("a start", error="the runner has stopped"), "runner has stopped"),
    *((kind, Step("Top up", status=402), "is spent.*Top up") for kind in KINDS),
    *((kind, Step(body={"error": NO_CREDIT}), "is spent.*Top up") for kind in KINDS),
    *((kind, Step("a start", error=NO_CREDIT), "is spent.*Top up") for kind in HOSTED),
    *((kind, Step("Unsupported value: top_p", status=400), "refused the request.*top_p") for kind in KINDS),
]


@pytest.mark.parametrize(("kind", "step", "message"), PERMANENT)
def test_a_permanent_failure_is_asked_once_in_a_run(start, waits, kind, step, message):
    server, model = start(kind, step)
    for kernel in ("first", "second"):
        with pytest.raises(ModelError, match=message):
            model.ask(request(kernel=kernel))
    assert (len(server.requests), waits) == (1, [])
    assert endings(model) == (["lost"] if step.error and step.text else [])


@pytest.mark.filterwarnings("ignore:.*not default parameter")
@pytest.mark.parametrize("kind", ["openai", "responses", "anthropic"])
def test_an_option_that_the_client_does_not_know_is_not_retried(start, waits, kind):
    server, model = start(kind, Step("hi"), options={"temprature": 1})
    with pytest.raises(ModelError, match=r"(?s)temprature.*Check the model's options"):
        model.ask(request())
    assert (server.requests, waits, model.exchanges) == ([], [], [])


@pytest.mark.parametrize(
    ("kind", "error"),
    [
        ("openai", {"code": 502, "message": "upstream"}),
        ("responses", {"code": "server_error", "message": "sorry"}),
        ("anthropic", {"type": "overloaded_error", "message": "Overloaded"}),
        ("anthropic", {"type": "timeout_error", "message": "Request timed out"}),
        ("openai", {"type": "service_unavailable_error", "message": "busy"}),
        ("google_genai", {"code": 503, "message": "overloaded", "status": "UNAVAILABLE"}),
    ],
)
def test_an_overload_inside_a_stream_is_counted_and_tried_again(start, kind, error):
    _, model = start(kind, Step("a start", error=error), Step("hi"))
    assert (model.ask(request()).text, endings(model)) == ("hi", ["lost", "complete"])


@every_client
def test_a_prompt_that_is_too_long_leaves_other_kernels_their_turn(start, kind):
    server, model = start(kind, Step("prompt is too long: 9000 tokens", status=400), Step("hi"))
    with pytest.raises(ModelError, match="too long for"):
        model.ask(request(kernel="large"))
    assert (model.ask(request(kernel="small")).text, len(server.requests)) == ("hi", 2)


@every_client
def test_a_bad_key_fails_at_once_and_names_the_variable(start, waits, kind):
    server, model = start(kind, Step(status=401))
    for number in (1, 2):
        with pytest.raises(SetupError, match=(*KEY_VARIABLES[server.provider], "its API key")[0]):
            model.ask(request(number))
    assert (len(server.requests), waits) == (1, [])


@every_client
def test_a_403_keeps_the_providers_words_and_what_the_run_has_found(start, kind):
    server, model = start(kind, Step("hi"), Step(f"Your region is not supported for {KEY}", status=403))
    model.ask(request(1))
    with pytest.raises(ModelError, match=r"HTTP 403\): Your region is not supported for \[\w+\]"):
        model.ask(request(2))
    assert len(server.requests) == 2


@every_client
def test_a_web_page_in_place_of_a_reply_is_named(start, kind):
    server, model = start(kind, Step(body="<html>Sign in</html>", headers={"Content-Type": "text/html"}))
    with pytest.raises(SetupError, match="Check base_url"):
        model.ask(request())
    assert len(server.requests) == 1


NO = "I cannot help with that."
ENDINGS = [
    *((kind, Step("```c\nvoid k(", "length"), "cut_off", "cut off") for kind in KINDS),
    *((kind, Step("", "length", reasoning="hm"), "only_reasoning", "reasoning used every") for kind in KINDS),
    *((kind, Step("```c\nvoid k(", None), "ended_early", "ended early") for kind in KINDS),
    *((kind, Step("", None), "ended_early", "ended early") for kind in KINDS),
    *((kind, Step("", "refusal", NO), "refused", NO) for kind in ("openai", "responses", "anthropic")),
    *((kind, Step("", "safety"), "blocked", "content_filter") for kind in ("openai", "responses")),
    ("ollama", Step("<think>on and on", "length"), "only_reasoning", "reasoning used every"),
    ("openai", refusal(400, "invalid_prompt", "It was flagged"), "blocked", "It was flagged"),
    ("google_genai", Step("", "safety"), "blocked", "SAFETY"),
    ("google_genai", Step("", "blocked_prompt"), "blocked", "the prompt (PROHIBITED_CONTENT)"),
]


@pytest.mark.parametrize(("kind", "step", "ending", "words"), ENDINGS)
def test_a_reply_names_how_it_ended_and_so_does_its_recording(start, tmp_path, kind, step, ending, words):
    server, model = start(kind, step)
    for reply in (model.ask(request()), ReplayModel(tmp_path, strict=True).ask(request())):
        assert (reply.ending, reply.text, len(server.requests)) == (ending, step.text, 1)
        assert words in reply.fault


COMPLETION = {
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "hi"}, "finish_reason": "length"}],
    "usage": {"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 30},
}
MESSAGE = {
    "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "hi"}],
    "stop_reason": "max_tokens",
    "usage": {"input_tokens": 10, "output_tokens": 20},
}


@pytest.mark.parametrize(("kind", "body"), [("openai", COMPLETION), ("anthropic", MESSAGE)])
def test_a_server_that_does_not_stream_is_asked_once(start, kind, body):
    server, model = start(kind, Step(body=body))
    reply = model.ask(request())
    assert (reply.text, reply.ending, reply.output_tokens, len(server.requests)) == ("hi", "cut_off", 20, 1)


def test_a_server_that_refuses_counts_or_streams_is_asked_without(start):
    script = Step("Unknown field stream_options", status=400), Step("Verify to stream this model", status=400)
    server, model = start("openai", *script, Step(body=COMPLETION), budget=Budget(calls=1))

    assert model.ask(request()).text == "hi"
    asked = [(body["stream"], "stream_options" in body) for body in server.requests]
    assert asked == [(True, True), (True, False), (False, False)]


@pytest.mark.parametrize(("options", "tokens"), [({}, clients.OUTPUT_TOKENS), ({"max_tokens": 4096}, 4096)])
def test_a_claude_that_langchain_does_not_know_gets_room_unless_the_user_says(start, options, tokens):
    server, model = start("anthropic", Step("hi"), model="claude-of-next-year", options=options)
    model.ask(request())
    assert server.requests[0]["max_tokens"] == tokens


def test_a_small_server_is_asked_for_fewer_tokens_from_then_on(start):
    too_many = Step("max_tokens is too large for this model's maximum context length", status=400)
    server, model = start("anthropic", too_many, too_many, Step("hi"), budget=Budget(calls=2))
    assert [model.ask(request(number)).text for number in (1, 2)] == ["hi", "hi"]
    assert [body["max_tokens"] for body in server.requests] == [clients.OUTPUT_TOKENS, 8192, 4096, 4096]


def test_the_users_limit_reaches_a_compatible_server_under_both_names_unless_it_objects(start):
    script = Step("Unsupported parameter: 'max_tokens'", status=400), Step("hi")
    server, model = start("openai", *script, options={"max_tokens": 99})
    model.ask(request())
    assert [(body.get("max_tokens"), body["max_completion_tokens"]) for body in server.requests] == [
        (99, 99),
        (None, 99),
    ]


def test_a_key_among_the_options_is_not_shown(start):
    _, model = start("openai", Step("No access for key-in-options", status=403), options={"api_key": "key-in-options"})
    with pytest.raises(SetupError, match=r"No access for \[KEY\]"):
        model.ask(request())


def test_a_wait_that_would_pass_the_deadline_is_not_begun(start, waits):
    server, model = start("openai", Step(status=429, headers={"Retry-After": 290}), budget=Budget(seconds=280))
    with pytest.raises(ModelError, match="asked once"):
        model.ask(request())
    assert (len(server.requests), waits) == (1, [])


def users_own(server, **options):
    return init_chat_model("m", model_provider=server.provider, base_url=server.url, **options)


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google_genai", "ollama"])
def test_a_users_own_chat_model_is_retried_in_one_place_and_left_as_it_was(start, tmp_path, kind):
    server, _ = start(kind, *[Step(status=503)] * 6, Step("hi"))
    own = users_own(server)
    retries = getattr(own, "max_retries", None)
    model = Recorder(as_model(RecordingChatModel(own, "name", tmp_path)), tmp_path)

    with pytest.raises(ModelError, match="asked 6 times"):
        model.ask(request())

    assert (len(server.requests), model.ask(request()).output_tokens) == (6, 20)
    assert ("".join(chunk.text for chunk in own.stream("hello")), getattr(own, "max_retries", None)) == ("hi", retries)
    assert server.headers[-1]["Connection"] != "close"


def test_a_run_counts_and_prices_what_a_users_recording_lost(start, tmp_path):
    server, _ = start("openai", Step("a start", then="drop"), Step("hi"))
    model = Recorder(as_model(RecordingChatModel(users_own(server), "name", tmp_path), PRICE), tmp_path)

    assert model.ask(request()).dollars == pytest.approx(0.05)
    assert (endings(model), model.exchanges[0].reply.dollars > 0) == (["lost", "complete"], True)


def test_a_users_recording_asks_again_once_the_credit_is_topped_up(start, tmp_path):
    server, _ = start("openai", Step("Top up", status=402), Step("hi"))
    chat = RecordingChatModel(users_own(server), "name", tmp_path)
    with pytest.raises(ModelError, match="is spent"):
        chat.invoke("hello")
    assert (chat.invoke("hello").text, len(server.requests)) == ("hi", 2)


@pytest.mark.parametrize("wrap", [lambda chat: chat.bind(temperature=0), lambda chat: chat.with_fallbacks([chat])])
def test_a_users_chat_model_may_be_wrapped(start, wrap):
    server, _ = start("openai", Step(body=COMPLETION))
    assert (as_model(wrap(users_own(server))).ask(request()).text, len(server.requests)) == ("hi", 1)


def test_a_key_that_ends_in_a_newline_is_no_outage(start, waits, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    server, model = start("openai", Step("hi"))
    with pytest.raises(SetupError, match="Check OPENAI_API_KEY") as caught:
        model.ask(request())
    assert (server.requests, waits, KEY in str(caught.value)) == ([], [], False)


def test_a_client_that_raises_httpxs_errors_is_understood(start):
    class Plain(FakeListChatModel):
        def _call(self, *_, **__):
            return httpx.post(server.url, json={}).raise_for_status().text

    server, _ = start("openai", Step(status=429), Step(status=402))
    with pytest.raises(ModelError, match="is spent"):
        as_model(Plain(responses=[])).ask(request())
    assert len(server.requests) == 2


def test_a_users_own_cache_still_spares_a_request(start):
    server, _ = start("openai", Step(body=COMPLETION))
    model = as_model(users_own(server, cache=InMemoryCache()))
    assert ([model.ask(request()).text for _ in range(2)], len(server.requests)) == (["hi", "hi"], 1)


@every_client
def test_structured_output_is_asked_for_in_the_prompt_and_names_a_fault(start, kind):
    class Script(BaseModel):
        code: str

    script = Step('Sure: {"code": "n = 1"}'), Step("```python\nn = 2\n```"), Step('{"code": "n"}', "length")
    server, model = start(kind, *script)
    structured = StageChat(model).with_structured_output(Script)

    assert [structured.invoke("a script, please").code for _ in range(2)] == ["n = 1", "n = 2\n"]
    assert "json_schema" not in str(server.requests)
    with pytest.raises(ReplyError, match="cut off"):
        structured.invoke("another")


def test_a_chat_model_of_an_unknown_kind_is_timed_out_and_left_at_its_next_chunk(waits):
    class Stalling(FakeListChatModel):
        def _stream(self, *_, **__):
            try:
                while released.wait():
                    yield ChatGenerationChunk(message=AIMessageChunk("more"))
            finally:
                closed.set()

    released, closed, kept = threading.Event(), threading.Event(), []
    model = ProviderModel(Stalling(responses=[]), "stalling", timeout=0.2)
    with pytest.raises(ModelError, match=r"silent for 0\.2 s"):
        caller.Caller(model, Budget(calls=1), keep=kept.append).ask(request())
    released.set()
    assert (closed.wait(PATIENCE), [exchange.reply.ending for exchange in kept]) == (True, ["lost"])


def test_a_command_is_killed_at_the_deadline_and_counted(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    budget = Budget(seconds=1000)
    model = Recorder(CommandModel("sh -c 'exec sleep 1000 > pipe'", 1000, tmp_path), tmp_path, budget)
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(model.ask, request())
        with pipe.open() as held_by_the_command:
            budget.deadline.end = 0
            assert select.select([held_by_the_command], [], [], PATIENCE)[0]
    assert (type(asked.exception()), endings(model)) == (BudgetError, ["lost"])
