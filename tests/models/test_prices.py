"""Listed prices are compared with each other, so that a new list changes no test."""

import numpy as np
import pytest
from langchain.chat_models import init_chat_model
from loopback import KINDS, Step, serving
from support import PREFIX, PREFIX_INPUTS, invoke

from kernelwright import LLMKernelTransformer, TunableKernel, tune_kernel
from kernelwright.config.loading import load_project, with_options
from kernelwright.errors import ConfigError, InputError
from kernelwright.models.chat import as_model
from kernelwright.models.exchange import Message, Place, Request
from kernelwright.models.prices import find_price, read_price
from kernelwright.models.registry import KEY_VARIABLES, ModelSettings, open_model

REQUEST = Request(Place("kernel", "stage", 1), (Message("user", "hello"),))


def cost(provider, model, base_url=None, taken=10_000, given=1000, metadata=None, reasoning=0, **details):
    usage = {"input_tokens": taken, "output_tokens": given, "input_token_details": details}
    price = find_price(provider, model, base_url)
    return price and price.dollars(usage | {"output_token_details": {"reasoning": reasoning}}, metadata)


@pytest.mark.parametrize(
    "name",
    [
        *("openai:gpt-5", "openai:gpt-5.2", "openai:gpt-6-sol", "azure_openai:gpt-5", "xai:grok-4"),
        *("anthropic:claude-opus-4-1-20250805", "google_anthropic_vertex:claude-sonnet-4-5@20250929"),
        *("google_genai:models/gemini-2.5-pro", "google_vertexai:gemini-2.5-flash", "deepseek:deepseek-chat"),
        *("bedrock_converse:us.anthropic.claude-sonnet-4-5-20250929-v1:0", "mistralai:mistral-large-latest"),
        *("openrouter:openai/gpt-5", "litellm:anthropic/claude-sonnet-4-5", "groq:llama-3.3-70b-versatile"),
    ],
)
def test_every_provider_has_prices(name):
    assert 0 < cost(*name.split(":", 1)) < 1


@pytest.mark.parametrize(
    "asked",
    [
        ("openai", "no-such-model"),
        ("openai", "claude-opus-4-1"),
        ("anthropic", "claude-opus-4-10"),
        ("google_genai", "gemini-2.5-pro-ultra"),
        ("groq", "whisper-large-v3"),
        ("no_such_provider", "gpt-5"),
        ("ollama", "gpt-oss:120b-cloud"),
        ("openai", "gpt-5", "http://127.0.0.1:8000/v1"),
        ("openai", "gpt-5", "https://api.openai.com.example.org/v1"),
    ],
)
def test_what_the_list_lacks_is_unknown_and_neither_free_nor_a_lookalike(asked):
    assert find_price(*asked) is None


def test_a_known_host_sets_the_price_and_a_local_model_is_free():
    assert cost("openai", "deepseek-chat", "https://api.deepseek.com/v1") > 0
    assert cost("openai", "gpt-5", "https://api.openai.com/v1") == cost("openai", "gpt-5")
    assert cost("ollama", "qwen3") == cost("llamacpp", "model.gguf") == 0


def test_the_cache_is_cheap_to_read_and_dear_to_write():
    kinds = [{"cache_read": 8000}, {}, {"cache_creation": 8000}, {"ephemeral_1h_input_tokens": 8000}]
    read, plain, written, for_an_hour = (cost("anthropic", "claude-sonnet-4-5", **kind) for kind in kinds)

    assert read < plain < written < for_an_hour
    assert cost("anthropic", "claude-sonnet-4-5", cache_creation=0, ephemeral_5m_input_tokens=8000) == written


def test_long_prompts_and_service_tiers_have_their_own_rates():
    short, long = (cost("google_genai", "gemini-3.1-pro-preview", taken=n, given=0) for n in (150_000, 300_000))
    flex, priority = ({"service_tier": tier} for tier in ("flex", "priority"))

    assert long > 2.5 * short
    assert cost("openai", "gpt-5", metadata=flex, flex_cache_read=8000) < cost("openai", "gpt-5", metadata=flex)
    assert cost("openai", "gpt-5", metadata=flex) < cost("openai", "gpt-5") < cost("openai", "gpt-5", metadata=priority)


def test_reasoning_is_paid_for_once_wherever_it_is_counted():
    price = find_price("openai", "gpt-5")
    in_the_total_only = price.dollars({"input_tokens": 10_000, "output_tokens": 100, "total_tokens": 11_000})

    assert cost("openai", "gpt-5", reasoning=900) == cost("openai", "gpt-5") == in_the_total_only
    assert price.dollars({}) is None


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "ollama"])
@pytest.mark.parametrize(("price", "dollars"), [((1000, 2000), 1.4), ((1000, 2000, 100), 0.86)])
def test_a_given_price_meets_each_clients_counts(kind, price, dollars):
    step = Step("hi", input_tokens=1000, cached_tokens=600, output_tokens=200, reasoning_tokens=150)
    with serving(kind, step) as server:
        assert open_model(server.settings(price=price)).ask(REQUEST).dollars == pytest.approx(dollars)


@pytest.mark.parametrize(
    ("name", "variable"), [("openai:gpt-5", "OPENAI_BASE_URL"), ("anthropic:claude-sonnet-4-5", "ANTHROPIC_BASE_URL")]
)
def test_a_server_that_the_environment_names_is_not_priced_as_the_provider(name, variable, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLES[name.partition(":")[0]][0], "unused")
    monkeypatch.delenv(variable, raising=False)
    assert open_model(ModelSettings(name)).price

    monkeypatch.setenv(variable, "http://127.0.0.1:1/v1")
    assert open_model(ModelSettings(name)).price is None


@pytest.mark.parametrize("name", ["openai:gpt-5", "anthropic:claude-sonnet-4-5", "google_genai:gemini-2.5-pro"])
def test_a_users_own_chat_model_has_its_listed_price_unless_it_asks_another_server(name, monkeypatch):
    provider, model = name.split(":")
    pytest.importorskip(f"langchain_{provider}")
    for variable in ("OPENAI_API_BASE", "OPENAI_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(variable, raising=False)
    own, elsewhere = (init_chat_model(name, api_key="unused", **more) for more in ({}, {"base_url": "http://[::1]:1"}))

    assert as_model(own).model.price.model == find_price(provider, model).model
    assert as_model(elsewhere).model.price is None


def pipeline_with(folder, price):
    path = folder / "pipelines.yaml"
    path.write_text(f"pipelines:\n  p:\n    kernels: suite:matmul\n    model: {{name: 'openai:m', price: {price}}}\n")
    return load_project(path).pipeline("p")


@pytest.mark.parametrize(
    ("written", "rates"),
    [
        ("{input: 1, output: 2}", (1, 2, 1, 1)),
        ("{input: 1, output: 2, cached_input: 0}", (1, 2, 0, 1)),
        ("[1, 2, 0.5, 3]", (1, 2, 0.5, 3)),
        ("'$1.25, $10'", (1.25, 10, 1.25, 1.25)),
    ],
)
def test_a_pipeline_gives_a_price_and_a_flag_outranks_it(tmp_path, written, rates):
    pipeline = pipeline_with(tmp_path, written)

    assert with_options(pipeline, {"model": {"name": None, "price": None}}).model_settings.price == rates
    assert with_options(pipeline, {"model": {"name": None, "price": "3,4"}}).model_settings.price == (3, 4, 3, 3)


@pytest.mark.parametrize("price", ["", "3", "1,x", "1,-2", "nan,1", "1,inf", "1,2,3,4,5", "1;2"])
def test_a_bad_price_is_refused_with_its_place(tmp_path, price):
    refused = invoke("tune", "suite:matmul", "--model", "openai:m", f"--price={price}")

    assert (refused.exit_code, f"--price: {price!r} is not a price" in refused.stderr) == (2, True)
    with pytest.raises(ConfigError, match=r"(?s)pipelines.yaml.*4.*is not a price.*as in 1.25,10"):
        pipeline_with(tmp_path, repr(price))


@pytest.mark.parametrize("price", [3, (), (1, None), (1, 10**400), {"input": 1, "output": 2}])
def test_a_bad_price_in_the_library_is_an_input_error(price):
    with pytest.raises(InputError, match="is not a price"):
        read_price(price)


def test_the_library_asks_again_in_its_next_run_and_counts_the_cost_at_a_given_price():
    test = TunableKernel(PREFIX).run_script(PREFIX_INPUTS)
    no_credit = Step("Top up", status=402)
    with serving("openai", no_credit, Step("No code.", input_tokens=1000, output_tokens=100)) as server:
        llm = init_chat_model("openai:m", base_url=server.url, api_key="unused", stream_usage=True)
        transformer = LLMKernelTransformer(PREFIX, llm, tests=[test], rewrites=2, price=(1, 10))
        transformer.make_kernel_tunable()
        assert (transformer.result.status, len(server.requests)) == ("failed", 1)
        transformer.make_kernel_tunable()

    result = transformer.result
    assert (result.model_calls, result.tokens, result.dollars) == (2, 2200, pytest.approx(0.004))


@pytest.mark.soak
def test_tune_kernel_counts_the_cost_at_a_given_price():
    source = "float twice(float *x, int n) { for (int i = 0; i < n; i++) x[i] *= 2; return 1; }"
    call = "twice", source, 1, [np.ones(1000, np.float32), np.int32(1000)], {"block_size_x": [1]}
    with serving("openai", Step(refusal="No.", input_tokens=1000, output_tokens=100)) as server:
        llm = init_chat_model("openai:m", base_url=server.url, api_key="unused", stream_usage=True)
        with pytest.raises(InputError, match="is not a price"):
            tune_kernel(*call, model=llm, price=(1,))
        _, env = tune_kernel(*call, model=llm, price=(1, 10))

    assert env["rewrite"]["dollars"] == pytest.approx(0.002 * len(server.requests)) != 0
