"""What a pipeline may say. The command line builds the same objects."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from kernelwright import suite
from kernelwright.common.document import Quoted
from kernelwright.config.serving import pool_for, require_cron, require_pool_name, require_timezone
from kernelwright.errors import InputError, suggest
from kernelwright.kernel import file_sets
from kernelwright.kernel.knobs import Value, parse_value
from kernelwright.kernel.metrics import Metrics, definitions_of
from kernelwright.kernel.source import PYTHON, language_named
from kernelwright.kernel.test import Test, read_test
from kernelwright.languages.registry import language_of_file
from kernelwright.models.prices import read_price
from kernelwright.models.registry import BUNDLED, NONE, ModelSettings
from kernelwright.sandbox.policy import Limits
from kernelwright.strategies import registry
from kernelwright.sweep.kernel_tuner_adapter import require_search
from kernelwright.workbench.problem import Problem

T = TypeVar("T")


class UnknownKeyError(ValueError):
    """A key that its section does not have."""

    def __init__(self, key: str, hint: str) -> None:
        super().__init__(f"unknown key '{key}'.\n{hint}")
        self.key = key


@contextmanager
def _with_its_place() -> Iterator[None]:
    """Has our own error reach the user with its place in the file."""
    try:
        yield
    except InputError as error:
        raise ValueError(str(error)) from None


def _checked(check: Callable[[T], object]) -> AfterValidator:
    def validate(value: T) -> T:
        with _with_its_place():
            check(value)
        return value

    return AfterValidator(validate)


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "")) / path.expanduser()


def _typed(value: Any) -> Any:
    """For options that no schema describes: what JSON would make of unquoted text."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if not isinstance(value, str) or isinstance(value, Quoted):
        return str(value) if isinstance(value, str) else value
    try:
        return json.loads(value.lower() if value.lower() in ("true", "false") else value)
    except ValueError:
        return value


def _knob_value(value: Any) -> Any:
    if not isinstance(value, str | int | float):
        raise ValueError("a knob's value must be a number or a word.")
    return parse_value(str(value))


def _definitions(value: Any) -> Any:
    """A list keeps their order wherever a pipeline is stored."""
    with _with_its_place():
        return [text for item in (value if isinstance(value, list) else [value]) for text in definitions_of(item)]


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(value) if isinstance(value, list) else value


Several = Annotated[list[T], BeforeValidator(lambda value: list(value) if isinstance(value, list | tuple) else [value])]
"""One value may stand for a list of one."""
File = Annotated[Path, AfterValidator(_beside_file)]
Count = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(ge=0, lt=1e9)]
Seconds = Annotated[float, Field(gt=0, lt=1e9)]
Knobs = dict[str, Several[Annotated[Value, BeforeValidator(_knob_value)]]]
PoolName = Annotated[str, _checked(require_pool_name)]
Definitions = Annotated[
    list[str],
    BeforeValidator(_definitions, json_schema_input_type=dict[str, str | float] | list[str]),
    _checked(lambda definitions: Metrics(tuple(definitions))),
]
Options = Annotated[dict[str, Any], BeforeValidator(_typed)]


class Section(BaseModel):
    """A mapping of the file, which refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)
    shorthand: ClassVar[str | None] = None
    """The key that plain text in place of the mapping stands for."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if cls.shorthand and isinstance(data, str):
            return {cls.shorthand: data}
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in cls.model_fields:
                raise UnknownKeyError(key, suggest(key, cls.model_fields))
        return {key: value for key, value in data.items() if value is not None}


class KernelEntry(Section):
    """One kernel, and how it is built, checked and timed."""

    shorthand = "source"

    source: str
    """A kernel file, a folder or a glob of them, or suite:NAME."""
    inputs: File | None = None
    """An input script. It sets the timed size."""
    kernel: str | None = None
    """The entry point, if the file has several."""
    language: Annotated[str, _checked(language_named)] | None = None
    """c, cpp, cuda, opencl or python, where the extension does not say."""
    sources: Several[File] = []
    """More files to compile and link."""
    allow_libraries: Several[str] = []
    """The libraries that a candidate launcher may call, such as cublas."""
    name: str | None = None
    """What results and recordings call it. By default, the entry point; for a module or in a set, the file's name."""
    knobs: Knobs = {}
    """The values to try for each macro, or module-level constant."""
    restrictions: Several[str] = []
    flags: Several[str] = []
    """More compiler flags, for the original and every candidate."""
    timeout: Seconds | None = None
    """Per launch."""
    rtol: Amount | None = None
    atol: Amount | None = None
    precision: Literal["tf32", "fp16", "bf16"] | None = None
    """Allows the error of operands that are rounded to this type, as tensor cores round them."""
    training: bool = False
    """Runs a PyTorch module in training mode, and not in eval mode."""
    memory_mb: Annotated[int, Field(ge=64)] = Limits.memory_mb
    cache: Literal["warm", "cold"] = "warm"
    backend: str | None = None
    device: str | None = None
    warm_start: Several[File] = []
    """Kernel Tuner cache files or T4 results files that the guided search starts from."""
    metrics: Definitions = []
    """Expressions by name, such as GFLOP/s: 2 * n**3 / time / 1e6. They follow the pipeline's."""
    objective: str | None = None
    """The metric to tune for, in place of the pipeline's."""
    objective_higher_is_better: bool | None = None
    """By default, its name or its dependence on time says."""
    pool: PoolName | None = None
    """This kernel's work pool, in place of the pipeline's."""

    _is_pasted: bool = PrivateAttr(False)
    _is_of_a_set: bool = PrivateAttr(False)

    @model_validator(mode="after")
    def _locate(self, info: ValidationInfo) -> Self:
        found: dict[str, Any] = {"source": str(_beside_file(Path(self.source), info))}
        if self.source.startswith(suite.PREFIX):
            with _with_its_place():
                source, inputs = suite.locate(self.source)
            found = {"source": str(source), "inputs": self.inputs or inputs}
            found["name"] = self.name or self.source.removeprefix(suite.PREFIX)
            found["device"] = self.device or suite.device_of(self.source)
        folder = Path((info.context or {}).get("folder", "")).absolute()
        found["flags"] = [f[:2] + str(folder / f[2:]) if f[:2] in ("-I", "-L") and f[2:] else f for f in self.flags]
        self.__dict__.update(found)
        return self

    @property
    def label(self) -> str:
        """What to call it before its entry point is known."""
        return self.name or self.kernel or Path(self.source).stem

    @property
    def is_bundled(self) -> bool:
        return Path(self.source).is_relative_to(suite.FOLDER)

    @property
    def is_python(self) -> bool:
        return language_of_file(Path(self.source), self.language).name == PYTHON

    @property
    def is_of_a_set(self) -> bool:
        return self._is_of_a_set

    def members(self) -> list[KernelEntry]:
        """One for each file of a folder or a glob. An empty one stays, to fail only the runs that it is part of."""
        if not file_sets.is_set(Path(self.source)) or not (files := file_sets.problems_of(Path(self.source))):
            return [self]
        members = []
        for name, file in zip(file_sets.names_of(files), files, strict=True):
            own = {"source": str(file), "inputs": self.inputs or file_sets.script_beside(file)}
            members.append(self.model_copy(update=own | {"name": f"{self.name}/{name}" if self.name else name}))
            members[-1]._is_of_a_set = True
        return members

    def test(self) -> Test | None:
        """A script may read the data files that it names, unless it came from a form."""
        test = read_test(self.inputs) if self.inputs else None
        return replace(test, files=()) if test and self._is_pasted else test

    def problem(self, **of_the_pipeline: Any) -> Problem:
        """Each key that Problem has a field for goes to it."""
        given = {part.name: _frozen(getattr(self, part.name)) for part in fields(Problem) if hasattr(self, part.name)}
        given |= {"source": Path(self.source), **of_the_pipeline}
        return Problem(**given)


def _with_sets_listed(entries: list[KernelEntry]) -> list[KernelEntry]:
    return [member for entry in entries for member in entry.members()]


class Price(Section):
    """Dollars per million tokens."""

    input: Amount
    output: Amount
    """Reasoning is output too."""
    cached_input: Amount | None = None
    """Input that the provider reads from its cache. By default, as input."""
    cache_write: Amount | None = None
    """Input that the provider writes to its cache. By default, as input."""

    @classmethod
    def of(cls, given: str | Sequence[float]) -> Self:
        """From its numbers in order, as in 1.25,10."""
        return cls(**dict(zip(cls.model_fields, read_price(given), strict=False)))

    @property
    def rates(self) -> tuple[float, ...]:
        return tuple(self.input if rate is None else rate for _, rate in self)


def _price(value: Any) -> Any:
    with _with_its_place():
        return value if isinstance(value, dict | Price) else Price.of(value)


class ModelEntry(Section):
    """The model that writes tests and rewrites."""

    shorthand = "name"

    name: str
    """none, mock, replay:DIR, command:PROGRAM, llamacpp:FILE or PROVIDER:MODEL."""
    base_url: str | None = None
    options: Options = {}
    """For the LangChain chat model, such as temperature."""
    price: Annotated[Price, BeforeValidator(_price, json_schema_input_type=Price | list[float] | str)] | None = None
    """Dollars per million tokens, in place of the listed price: input, output, and optionally cached input."""
    timeout: Seconds = ModelSettings.timeout
    """Of silence, before a call is given up."""
    strict: bool = False
    """For a replay: fail with a diff if a prompt is not the recorded one."""
    replay_device: bool = False
    """For a replay: take verdicts and timings from the recording too."""

    _folder: Path = PrivateAttr(Path())
    """What paths in `name` are relative to."""

    @model_validator(mode="after")
    def _settle(self, info: ValidationInfo) -> Self:
        if info.context:
            self._folder = info.context["folder"]
        if (self.strict or self.replay_device) and not self.name.startswith("replay:"):
            raise ValueError("strict and replay_device go with a model named replay:DIR.")
        return self


class Step(Section):
    """One instruction of the explicit strategy."""

    id: str
    prompt: str
    knobs: Knobs = {}
    depends_on: Several[str] = []


class TestingEntry(Section):
    """A strategy that has tests written."""

    __test__ = False
    shorthand = "name"

    name: Annotated[str, _checked(lambda name: registry.require_strategy(name, registry.TESTING))]
    """naive, edge_cases, or your own as module:Class."""
    options: Options = {}
    """For the class's constructor."""


class StrategyEntry(Section):
    """The strategy that has rewrites written."""

    shorthand = "name"

    name: Annotated[str, _checked(lambda name: registry.require_strategy(name, registry.TUNING))]
    """one_prompt, explicit, autonomous, evolve, or your own as module:Class."""
    steps: Several[Step] | None = None
    """For explicit."""
    options: Options = {}
    """For the class's constructor."""

    @property
    def arguments(self) -> dict[str, Any]:
        return self.options | ({"steps": [step.model_dump() for step in self.steps]} if self.steps else {})


class BudgetEntry(Section):
    """What a run may spend."""

    rewrites: Annotated[int, Field(ge=0)] = registry.DEFAULT_REWRITES
    """Model calls that the tuning strategy may make, per kernel. The plan of autonomous takes one."""
    max_configs: Count | None = None
    """Per sweep."""
    calls: Annotated[int, Field(ge=0)] | None = None
    """This and what follows are for the whole run."""
    tokens: Count | None = None
    dollars: Amount | None = None
    seconds: Seconds | None = None


class Schedule(Section):
    """When a served pipeline runs by itself."""

    shorthand = "cron"

    cron: Annotated[str, _checked(require_cron)]
    """Minute, hour, day of the month, month and day of the week."""
    timezone: Annotated[str, _checked(require_timezone)] = "UTC"
    """Such as Europe/Amsterdam."""


class Pipeline(Section):
    """Kernels, and all that they share in a run."""

    description: str = ""
    kernels: Annotated[Several[KernelEntry], Field(min_length=1), AfterValidator(_with_sets_listed)]
    model: ModelEntry | None = None
    """By default the bundled recordings if every kernel is from the suite, and otherwise none."""
    testing: Several[TestingEntry] = [TestingEntry(name=registry.DEFAULT_TESTING)]
    strategy: StrategyEntry = StrategyEntry(name=registry.DEFAULT_TUNING)
    search: Annotated[str, _checked(require_search)] | None = None
    """guided, brute_force, or one of Kernel Tuner's strategies."""
    metrics: Definitions = []
    """Expressions by name, for every kernel."""
    objective: str | None = None
    """The metric to tune for, in place of time."""
    objective_higher_is_better: bool | None = None
    """By default, its name or its dependence on time says."""
    budget: BudgetEntry = BudgetEntry()
    retries: Annotated[int, Field(ge=0, le=20)] = 2
    """Of a model call that may have been billed, of a task whose process was lost, and of a lost worker's kernel."""
    retry_delay: Amount = 1.0
    """In seconds. It doubles with each retry."""
    record: str | None = None
    """A name or a folder, to keep the run's replies and device results under."""
    allow_unconfined: bool = False
    """Run a model's code even where there is no sandbox."""
    schedule: Schedule | None = None
    """When `kernelwright up` runs it."""
    champions: bool | None = None
    """Start from the best kernel of earlier runs on this device. By default, a pipeline with a schedule does."""
    slowdown: Amount = 0.1
    """How much slower than on earlier nights a champion may be before it is flagged: 0.1 is 10%."""
    cache_mb: Count = 2048
    """A served or champion-keeping run removes the oldest runs' folders beyond this size."""
    pool: PoolName | None = None
    """The work pool that a served run sends its kernels to. auto is cpu, opencl or cuda, by language."""

    @model_validator(mode="after")
    def _require_objectives(self) -> Self:
        for entry in self.kernels:
            with _with_its_place():
                Problem(Path(entry.source), **self._scoring_of(entry))
        return self

    @property
    def keeps_champions(self) -> bool:
        return self.schedule is not None if self.champions is None else self.champions

    @property
    def pools(self) -> list[str]:
        """Each kernel's; none at all if the pipeline runs in one place."""
        named = [entry.pool or self.pool for entry in self.kernels]
        if not any(named):
            return []
        return [
            pool_for(name, one.source, one.language, one.device) for name, one in zip(named, self.kernels, strict=True)
        ]

    def problem_of(self, entry: KernelEntry) -> Problem:
        return entry.problem(search=self.search, max_configs=self.budget.max_configs, **self._scoring_of(entry))

    def _scoring_of(self, entry: KernelEntry) -> dict[str, Any]:
        """The pipeline's direction is for the pipeline's objective."""
        higher = entry.objective_higher_is_better
        if higher is None and (entry.objective in (None, self.objective) or self.objective is None):
            higher = self.objective_higher_is_better
        objective = self.objective if entry.objective is None else entry.objective
        metrics = (*self.metrics, *entry.metrics)
        return {"metrics": metrics, "objective": objective, "objective_higher_is_better": higher}

    @property
    def model_settings(self) -> ModelSettings:
        model = self.model or ModelEntry(name=BUNDLED if all(entry.is_bundled for entry in self.kernels) else NONE)
        price = model.price.rates if model.price else None
        return ModelSettings(
            model.name, model._folder, model.base_url, model.options, price, model.timeout, model.strict
        )


class PipelineFile(Section):
    """A whole pipelines.yaml."""

    version: Literal["1", 1] = 1
    pipelines: Annotated[dict[str, Pipeline], Field(min_length=1)]
