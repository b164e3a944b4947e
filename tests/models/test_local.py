"""A small real model, in this process and behind an OpenAI-compatible server. It is too small to write a kernel."""

import importlib.util
import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import small_model
from support import ROOT, SCALE, SCALE_INPUTS

from kernelwright.errors import BudgetError, ModelError, SetupError
from kernelwright.models.budget import Budget
from kernelwright.models.caller import Caller
from kernelwright.models.exchange import Message, Place, Request
from kernelwright.models.recording import read_exchanges
from kernelwright.models.registry import ModelSettings, open_model

IN_PROCESS = f"llamacpp:{small_model.FILE}"
# llama.cpp's threads spin while they wait for each other, which takes ages beside other tests.
ONE_THREAD = {"n_threads": 1, "n_threads_batch": 1}
GREEDY = {"temperature": 0, "model_kwargs": ONE_THREAD}


def needs_the_model(test):
    there = small_model.FILE.exists() and importlib.util.find_spec("llama_cpp")
    skip = pytest.mark.skipif(not there, reason="needs llama-cpp-python and a model: make llamacpp")
    return pytest.mark.soak(pytest.mark.xdist_group("local")(skip(test)))


def in_process(**options):
    return open_model(ModelSettings(IN_PROCESS, options=GREEDY | options))


def asking(text):
    return Request(Place("k", "stage", 1), (Message("user", text),))


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        (None, {}, "There is no model file"),
        (b"", {}, "is not a GGUF file"),
        (b"version https://git-lfs.github.com/spec/v1\n", {}, "is not a GGUF file"),
        (b"GGUF", {"temprature": 0}, "no option 'temprature'.\nDid you mean 'temperature'"),
    ],
)
def test_a_wrong_file_or_option_is_refused_at_the_start(tmp_path, content, options, said):
    if content is not None:
        (tmp_path / "model.gguf").write_bytes(content)
    with pytest.raises(SetupError, match=said):
        open_model(ModelSettings("llamacpp:model.gguf", tmp_path, options=options))


@needs_the_model
def test_an_option_of_the_wrong_type_is_named():
    with pytest.raises(SetupError, match=r"The option 'n_ctx' of llama\.cpp is wrong"):
        in_process(n_ctx="large")


@needs_the_model
@pytest.mark.parametrize("size", [100, 10_000_000], ids=["header", "weights"])
def test_a_download_that_was_cut_short_is_refused(tmp_path, size):
    with small_model.FILE.open("rb") as whole:
        (tmp_path / "model.gguf").write_bytes(whole.read(size))
    with pytest.raises(SetupError, match=r"(?s)cannot load .*model\.gguf.*Check that the file is whole"):
        open_model(ModelSettings("llamacpp:model.gguf", tmp_path))


@needs_the_model
def test_a_stream_gives_the_reply_and_the_counts_that_llama_cpp_gives_by_itself(capfd):
    """The prompt is long enough to need the file's own rotary base."""
    from llama_cpp import Llama

    prompt = f"Say what this does.\n\n{SCALE * 4}"
    reply = in_process(max_tokens=24).ask(asking(prompt))
    assert capfd.readouterr() == ("", "")

    plain = Llama(str(small_model.FILE), verbose=False, **ONE_THREAD)
    wanted = plain.create_chat_completion([{"role": "user", "content": prompt}], temperature=0, max_tokens=24)
    assert reply.text == wanted["choices"][0]["message"]["content"]
    assert (reply.input_tokens, reply.output_tokens) == (wanted["usage"]["prompt_tokens"], 24)
    assert (reply.ending, reply.dollars) == ("cut_off", 0)


@needs_the_model
def test_requests_at_the_same_time_each_get_their_own_answer():
    model, capitals = in_process(max_tokens=60), {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo"}
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(model.ask, [asking(f"What is the capital of {land}?") for land in capitals]))
    for reply, capital in zip(replies, capitals.values(), strict=True):
        assert capital in reply.text
    assert "complete" in {reply.ending for reply in replies}


@needs_the_model
def test_a_prompt_beyond_the_trained_context_fails_for_good_and_the_next_is_answered():
    model = in_process(max_tokens=12)
    with pytest.raises(ModelError, match=r"(?s)context window of 8192.*n_ctx") as raised:
        model.ask(asking("word " * 9000))
    assert type(raised.value) is ModelError
    assert "Paris" in model.ask(asking("What is the capital of France?")).text


@needs_the_model
def test_a_request_that_is_given_up_stops_reading_its_prompt_and_the_next_is_answered(monkeypatch):
    from llama_cpp import Llama

    model, read, whole = in_process(max_tokens=12), Llama.eval, []
    monkeypatch.setattr(Llama, "eval", lambda self, tokens: (read(self, tokens), whole.append(len(tokens))))
    with pytest.raises(BudgetError):
        Caller(model, Budget(seconds=2)).ask(asking("word " * 8000))
    assert "Paris" in model.ask(asking("What is the capital of France?")).text
    assert 0 < max(whole) < 100


@contextmanager
def served(n_ctx):
    """llama-cpp-python's server. Gives its address, and a list that grows with each request."""
    import uvicorn
    from llama_cpp.server.app import create_app
    from llama_cpp.server.settings import ModelSettings, ServerSettings

    model = ModelSettings(model=str(small_model.FILE), n_ctx=n_ctx, logits_all=False, verbose=False, **ONE_THREAD)
    app, requests = create_app(server_settings=ServerSettings(), model_settings=[model]), []

    async def counted(scope, receive, send):
        requests.append(scope["path"])
        await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(counted, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1", requests
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def scale(write):
    """The words that name a small kernel."""
    return write("scale.c", SCALE), "--inputs", write("inputs.py", SCALE_INPUTS)


@pytest.fixture
def run_with(cli, scale, write):
    """Runs the job with a model that has options, and gives its result and its log."""

    def run(model, **more):
        pipeline = {
            "kernels": {"source": "scale.c", "inputs": "inputs.py"},
            "model": model,
            "strategy": "one_prompt",
            "budget": {"rewrites": 1},
            **more,
        }
        write("pipelines.yaml", json.dumps({"pipelines": {"local": pipeline}}))
        done = cli("run", "local", "--json")
        return done.json["results"][0], " ".join(done.stderr.split())

    return run


def assert_counted(result, recording):
    replies = [exchange.reply for exchange in read_exchanges(recording / "scale")]
    assert result["model_calls"] == len(replies) > 0
    assert result["tokens"] == sum(reply.input_tokens + reply.output_tokens for reply in replies)
    return replies


@needs_the_model
def test_a_job_whose_replies_are_cut_off_keeps_the_original_and_replays(run_with, tmp_path):
    result, said = run_with({"name": IN_PROCESS, "options": GREEDY | {"max_tokens": 16}}, record="./recording")

    replies = assert_counted(result, tmp_path / "recording")
    assert {(reply.ending, reply.output_tokens) for reply in replies} == {("cut_off", 16)}
    assert "cut off" in said
    assert (result["status"], result["best_candidate"], result["dollars"]) == ("unchanged", "original", 0)
    assert (tmp_path / "scale.c").read_text() == SCALE

    again, _ = run_with({"name": "replay:./recording", "strict": True, "replay_device": True})
    assert again["replayed"]
    assert [again[key] for key in ("status", "model_calls")] == [result[key] for key in ("status", "model_calls")]


@needs_the_model
def test_a_job_with_a_server_counts_each_request_and_survives_useless_replies(run_with, tmp_path):
    with served(n_ctx=4096) as (url, requests):
        model = {"name": "openai:small", "base_url": url, "options": {"temperature": 0, "max_tokens": 100}}
        result, _ = run_with(model, record="./recording")

    replies = assert_counted(result, tmp_path / "recording")
    assert len(requests) == len(replies)
    assert all(reply.text and reply.ending in ("complete", "cut_off") for reply in replies)
    assert (result["status"], result["best_candidate"]) == ("unchanged", "original")


@needs_the_model
def test_a_server_that_drops_the_stream_of_too_long_a_prompt_has_each_request_named_and_counted(cli, scale):
    """This server has answered 200 by the time it finds out, and tells the client no cause."""
    with served(n_ctx=256) as (url, requests):
        done = cli("tune", *scale, "--model=openai:small", f"--base-url={url}", "--strategy=one_prompt", "--json")

    (result,) = done.json["results"]
    assert (result["status"], result["best_candidate"]) == ("unchanged", "original")
    assert "The reply ended early" in " ".join(result["warnings"])
    assert result["model_calls"] == len(requests) > 0


@needs_the_model
def test_a_process_ends_cleanly_while_the_model_is_still_reading():
    program = f"""
from kernelwright.errors import BudgetError
from kernelwright.models.budget import Budget
from kernelwright.models.caller import Caller
from kernelwright.models.exchange import Message, Place, Request
from kernelwright.models.registry import ModelSettings, open_model

model = open_model(ModelSettings({IN_PROCESS!r}))
try:
    Caller(model, Budget(seconds=3)).ask(Request(Place("k", "stage", 1), (Message("user", "word " * 8000),)))
except BudgetError:
    print("out of time")
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "out of time\n", "")
