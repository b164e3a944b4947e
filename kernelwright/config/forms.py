"""What Prefect's run form may change. A value only ever picks among what the operator has listed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from kernelwright.common.files import read_text, write_whole
from kernelwright.config.loading import Project, knobs_from, pipeline_from_options
from kernelwright.config.schema import KernelEntry, ModelEntry, Pipeline, Price, StrategyEntry
from kernelwright.config.serving import PASTED
from kernelwright.errors import InputError
from kernelwright.kernel.source import without_comments
from kernelwright.kernel.units import top_level
from kernelwright.models.registry import MOCK, NONE
from kernelwright.strategies import registry

_ALL, _AUTOMATIC = "all", "automatic"
_SEARCHES = ("guided", "brute_force", "random_sample", "genetic_algorithm", "simulated_annealing", "pso", "greedy_ils")
_SUFFIXES = {"C": ".c", "C++": ".cpp", "OpenCL": ".cl", "CUDA": ".cu", "Python": ".py"}
_MAX_CHARACTERS = 200_000
_BARE = pipeline_from_options({"kernels": PASTED})
T = TypeVar("T", bound=BaseModel)


class Form(BaseModel):
    """The form of a pipeline. `form_of` gives it that pipeline's choices and defaults."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    model: str = NONE
    """Who writes tests and rewrites. With none, only the knobs are tuned."""
    strategy: str = registry.DEFAULT_TUNING
    """How the model is asked for rewrites."""
    rewrites: int = Field(registry.DEFAULT_REWRITES, ge=0, le=1000)
    """Model calls for rewrites, per kernel. The plan of autonomous takes one, so 3 gives two rewrites."""
    search: str = _AUTOMATIC
    """How knob values are chosen. Automatic tries all of a small space, and is guided in a large one."""
    max_configs: int = Field(0, ge=0, le=10**9, title="Configurations")
    """The most configurations per sweep. 0 leaves it to the search."""
    max_seconds: float = Field(0, ge=0, lt=1e9, title="Time limit")
    """After this many seconds, confirm the best so far and stop. 0 is no limit."""
    price: str = Field("", max_length=100)
    """Dollars per million tokens, as input,output or input,output,cached input. If empty, the listed price."""


class PipelineForm(Form):
    """What may be changed for one run of a pipeline."""

    kernel: str = _ALL
    """Which of the pipeline's kernels to tune."""


class PastedForm(Form):
    """A kernel to tune, as text."""

    source: str = Field(min_length=1, max_length=_MAX_CHARACTERS)
    """The kernel, with its own headers pasted in. It is compiled and run only in the sandbox."""
    language: str = "C"
    """What the kernel is written in. Python is a PyTorch module with get_inputs, or a function."""
    inputs: str = Field("", max_length=_MAX_CHARACTERS, title="Input script")
    """Python that defines `input`, using np, rng and dim(). If empty, inputs come from the signature or get_inputs."""
    knobs: str = Field("", max_length=10_000)
    """One macro or constant a line with the values to try, as in TILE=8,16,32."""
    restrictions: str = Field("", max_length=10_000)
    """One condition a line that a configuration must meet, as in TILE * UNROLL <= 64."""
    entry_point: str = Field("", pattern=r"^[\w:<>, ]{0,200}$")
    """The function to tune, if the source has several."""


def form_of(project: Project, name: str) -> type[Form]:
    pipeline = None if name == PASTED else project.pipeline(name)
    base = pipeline or _BARE
    choices: dict[str, Iterable[str]] = {"model": _models(project, base), "strategy": _strategies(project, base)}
    choices["search"] = dict.fromkeys((base.search or _AUTOMATIC, _AUTOMATIC, *_SEARCHES))
    choices |= {"kernel": (_ALL, *_kernels(pipeline))} if pipeline else {"language": _SUFFIXES}
    budget = base.budget
    numbers = {"rewrites": budget.rewrites, "max_configs": budget.max_configs or 0, "max_seconds": budget.seconds or 0}
    general = PipelineForm if pipeline else PastedForm
    fields: dict[str, Any] = {}
    for key, listed in choices.items():
        options = tuple(listed)
        fields[key] = Literal[options], Field(options[0], description=general.model_fields[key].description)
    for key, default in numbers.items():
        field = general.model_fields[key]
        bounded = Annotated[field.annotation, *field.metadata]  # type: ignore[name-defined]
        fields[key] = bounded, Field(default, title=field.title, description=field.description)
    return create_model(general.__name__, __base__=general, **fields)


def form_schema(form: type[Form]) -> dict[str, Any]:
    """With what to tune above how to tune it."""
    schema = form.model_json_schema()
    for position, name in enumerate(sorted(form.model_fields, key=lambda name: name in Form.model_fields)):
        schema["properties"][name]["position"] = position
    return {key: value for key, value in schema.items() if key != "description"}


def title_of(form: type[Form], name: str) -> str:
    """A field's label in the browser."""
    return (name in form.model_fields and form.model_fields[name].title) or name.replace("_", " ").title()


def filled_in(project: Project, name: str, values: Mapping[str, Any], folder: Path) -> Pipeline:
    """The pipeline as the form's `values` change it. A pasted kernel is saved in `folder`."""
    try:
        form = form_of(project, name).model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        field = title_of(form_of(project, name), str(first["loc"][0]))
        raise InputError(f"The field {field} cannot be used: {first['msg']}.") from None
    pipeline = _pasted(form, folder) if isinstance(form, PastedForm) else project.pipeline(name)
    limits = {"rewrites": form.rewrites, "max_configs": form.max_configs or None, "seconds": form.max_seconds or None}
    model, lender = _models(project, pipeline)[form.model], pipeline
    if model != pipeline.model:  # another pipeline's model comes with that pipeline's limits on spending
        lender = next((other for other in project.pipelines.values() if other.model is model), pipeline)
    if form.price.strip():
        if lender.budget.dollars is not None:  # which a lower price would get round
            raise InputError(
                "The field Price cannot be used: the pipeline has a budget in dollars.",
                "Give the price in pipelines.yaml.",
            )
        model = model.model_copy(update={"price": Price.of(form.price)})
    changes: dict[str, Any] = {"model": model, "budget": lender.budget.model_copy(update=limits)}
    changes["strategy"] = _strategies(project, pipeline)[form.strategy]
    changes["search"] = None if form.search == _AUTOMATIC else form.search
    if isinstance(form, PipelineForm) and form.kernel != _ALL:
        changes["kernels"] = [_kernels(pipeline)[form.kernel]]
    return pipeline.model_copy(update=changes)


def label_of(entry: KernelEntry) -> str:
    """A pasted kernel's file has no telling name, and may not compile. Its last function or class is likeliest."""
    if not entry._is_pasted or entry.kernel:
        return entry.label
    text = read_text(Path(entry.source), "kernel")
    if entry.is_python:
        names = re.findall(r"(?m)^class (\w+)", text) or re.findall(r"(?m)^def (\w+)", text)
    else:
        names = [min(unit.names) for unit in top_level(text).units if unit.kind == "function" and unit.names]
    return next((name for name in reversed(names) if name != "main"), entry.label)


def _pasted(form: PastedForm, folder: Path) -> Pipeline:
    source, script = folder / f"pasted{_SUFFIXES[form.language]}", folder / "inputs.py"
    write_whole(source, form.source)
    write_whole(script, form.inputs)
    # Quoted headers are read before the sandbox is entered.
    text = "" if source.suffix == ".py" else without_comments(read_text(source, "kernel"))
    if header := re.search(r'#\s*include\s*("[^"\n]*")', text):
        raise InputError(f"A pasted kernel cannot include {header[1][:200]}.", "Paste the header in, or use <...>.")
    entry: dict[str, Any] = {
        "source": str(source),
        "inputs": script if form.inputs.strip() else None,
        "kernel": form.entry_point or None,
    }
    entry |= {"knobs": knobs_from(_lines(form.knobs), "The field Knobs has"), "restrictions": _lines(form.restrictions)}
    pipeline = pipeline_from_options({"kernels": entry})
    pipeline.kernels[0]._is_pasted = True
    return pipeline


def _models(project: Project, own: Pipeline) -> dict[str, ModelEntry]:
    """Its own comes first. A replay knows only its own pipeline's kernels."""
    others = [p for p in project.pipelines.values() if p.model and p.model_settings.kind != "replay"]
    listed = [(p.model_settings.label, p.model or ModelEntry(name=p.model_settings.name)) for p in (own, *others)]
    return _labelled([*listed, *((name, ModelEntry(name=name)) for name in (NONE, MOCK))])


def _strategies(project: Project, own: Pipeline) -> dict[str, StrategyEntry]:
    listed = [pipeline.strategy for pipeline in (own, *project.pipelines.values())]
    bundled = [StrategyEntry(name=name) for name in registry.TUNING]
    return _labelled((entry.name, entry) for entry in (*listed, *bundled))


def _kernels(pipeline: Pipeline) -> dict[str, KernelEntry]:
    return _labelled(((entry.label, entry) for entry in pipeline.kernels), taken=(_ALL,))


def _labelled(entries: Iterable[tuple[str, T]], taken: tuple[str, ...] = ()) -> dict[str, T]:
    labelled: dict[str, T] = {}
    for label, entry in entries:
        unique, number = label, 1
        while unique in taken or (unique in labelled and labelled[unique].model_dump() != entry.model_dump()):
            number += 1
            unique = f"{label} ({number})"
        labelled.setdefault(unique, entry)
    return labelled


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
