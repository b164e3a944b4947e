"""For a CUDA kernel, a host function that chooses a kernel and its geometry. The user's own kernel stays."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kernelwright.dispatch.blocks import Blocks
from kernelwright.dispatch.choosing import choice
from kernelwright.dispatch.copying import Copy
from kernelwright.dispatch.source import Combined, named_parameters
from kernelwright.dispatch.variants import refusal
from kernelwright.kernel.definition import OwnFile
from kernelwright.kernel.entry_points import split_name
from kernelwright.kernel.finishing import dim3, idle_marks, launch_sites, site_arguments
from kernelwright.kernel.geometry import Geometry
from kernelwright.kernel.heads import items_of, template_names
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.macros import words_in
from kernelwright.kernel.source import without_comments
from kernelwright.kernel.splice import Edit
from kernelwright.kernel.templates import substituted
from kernelwright.kernel.units import only_declares, short_name, tokens_of
from kernelwright.kernel.workloads import Rule

_SHARED_WITHOUT_ASKING = 48 * 1024


@dataclass(frozen=True)
class Launch:
    """How a variant's kernel was launched when it was timed."""

    geometry: Geometry
    static_bytes: int
    """The shared memory that it declares."""


@dataclass(frozen=True)
class Launching:
    """What a launcher must know beyond the variants' text."""

    launches: Sequence[Launch | None]
    """By variant. None for one that is a launcher itself."""
    extents: Mapping[str, str]
    """See `extents_of`."""
    takes_over: bool
    """Whether the file's own launches may become calls of it."""


def launcher_name(kernel: Kernel) -> str:
    """With its namespaces."""
    name, words = split_name(kernel.name)[0] + "_launch", words_in(kernel.code)
    while words & {short_name(name), f"{short_name(name)}_on"}:
        name += "_"
    return name


class Launcher:
    """`NAME_launch` takes the kernel's arguments. `NAME_launch_on` takes a stream before them."""

    def __init__(self, combined: Combined, launching: Launching) -> None:
        self._combined, self._launching, self._kernel = combined, launching, combined.kernel
        self._name, self._stream = short_name(launcher_name(combined.kernel)), combined.unused_name("stream")
        self._takes_stream = all(launching.launches)
        if combined.head is None or len(combined.head.parameters) != len(self._kernel.signature.parameters):
            raise refusal(f"directives or macros make up the parameters of {combined.name}.")
        self._head = combined.head
        self._instance = dict(zip(template_names(self._head), split_name(self._kernel.name)[1] or (), strict=False))
        parameters, self._arguments = named_parameters(self._head, combined)
        plain = (re.sub(r"(?s)\b__grid_constant__\s*|=.*", "", without_comments(text)) for text in parameters)
        self._parameters = ", ".join(" ".join(substituted(text, self._instance).split()) for text in plain)

    def text(self, rules: Sequence[Rule], comment: str) -> str:
        combined, entry, name = self._combined, self._combined.entry, self._name
        blocks = Blocks(self._kernel, combined.uses, entry, "static")
        added = "".join(blocks.add(copy) for copy in combined.copies if not copy.is_original)
        statements = [
            list(self._statements(*pair)) for pair in zip(combined.copies, self._launching.launches, strict=True)
        ]
        used = words_in(" ".join(line for lines in statements for line in lines))
        sizes = (f"    const long long {n} = {_widened(e)};\n" for n, e in self._launching.extents.items() if n in used)
        heads = self._heads()
        functions = f"{comment}{heads[0]} {{\n{''.join(sizes)}{choice(rules, statements)}}}\n"
        if self._takes_stream:
            functions += f"\n{heads[1]} {{\n    {name}_on({', '.join(['0', *self._arguments])});\n}}\n"
        gap = "\n" if combined.text[: entry.last].endswith("\n") else "\n\n"
        edits = [(entry.last, entry.last, f"{gap}{added}{self._in_its_scope(functions)}"), *blocks.edits()]
        return combined.edited([*edits, *self._calls(), *self._unused_mark()])

    def _heads(self) -> list[str]:
        before, linkage = self._head.before, ""
        if "static" in words_in(before):
            linkage = "static __attribute__((unused)) "
        elif OwnFile(self._kernel, self._combined.entry).is_header:
            linkage = "inline "
        elif re.search(r'extern\s*"C"', before):
            linkage = 'extern "C" '
        plain = f"{linkage}void {self._name}({self._parameters})"
        with_stream = f"{linkage}void {self._name}_on(cudaStream_t {self._stream}, {self._parameters})"
        return [with_stream, plain] if self._takes_stream else [plain]

    def _in_its_scope(self, code: str) -> str:
        qualifier = re.search(r"(?:\w+::)*$", self._head.before)
        for scope in reversed(re.findall(r"\w+", qualifier[0] if qualifier else "")):
            code = f"namespace {scope} {{\n{code}}}\n"
        return code

    def _statements(self, copy: Copy, launch: Launch | None) -> Iterator[str]:
        name = copy.name if copy.is_original else copy.names[copy.name]
        callee, arguments = self._combined.callee(copy.variant, name, passed=()), ", ".join(self._arguments)
        if launch is None:
            yield f"{callee}({arguments});"
            return
        geometry = launch.geometry
        *grid, shared = (self._in_c(text, geometry) for text in (*geometry.grid, geometry.shared_bytes))
        if not shared.isdigit() or int(shared) + launch.static_bytes > _SHARED_WITHOUT_ASKING:
            yield f"cudaFuncSetAttribute({callee}, cudaFuncAttributeMaxDynamicSharedMemorySize, {shared});"
        parts = [
            dim3(grid),
            dim3(list(map(str, geometry.block))),
            shared,
            *([self._stream] if self._takes_stream else []),
        ]
        yield f"{callee}<<<{', '.join(parts[:2] if parts[2:] == ['0'] else parts)}>>>({arguments});"

    def _in_c(self, text: str, geometry: Geometry) -> str:
        extents, own = self._launching.extents, (parameter.name for parameter in geometry.signature.parameters)
        if unknown := sorted(set(re.findall(r"\bproblem_size_[xyz]\b", text)) - extents.keys()):
            raise refusal(
                f"a launcher must compute its grid, but no integer argument of {self._combined.name} gives "
                f"{unknown[0]}. Give the kernel one that does, or tune the host function that launches it (--kernel)."
            )
        words = {name: extent for name, extent in extents.items() if extent.isdigit()}
        words |= {ours: f"(long long){theirs}" for ours, theirs in zip(own, self._arguments, strict=True)}
        text = re.sub(
            r"^\(1 \+ (\d+)\) / (\d+)$", lambda of: str((1 + int(of[1])) // int(of[2])), substituted(text, words)
        )
        # The two sides of a `min` must have one type.
        return re.sub(r"\b\d+\b", r"\g<0>LL", text) if words_in(text) & {"min", "max"} else text

    def _sites(self) -> Iterator[re.Match[str]]:
        """The file's own launches that it can stand for."""
        knobs = {knob.name for knob in self._kernel.knobs}
        for site in launch_sites(self._combined.text, self._kernel.name) if self._launching.takes_over else ():
            launch, values = site_arguments(self._combined.text, site)
            given = items_of(site["instance"][1:-1]) if site["instance"] else []
            pairs = zip(self._instance.values(), given, strict=False)
            is_checked = len(given) == len(self._instance) and all(
                a in knobs or tokens_of(a) == tokens_of(b) for a, b in pairs
            )
            is_it = is_checked and len(values) == len(self._arguments) and not self._kernel.signature.overload
            if is_it and (self._takes_stream or launch[3:] in ([], ["0"])):
                yield site

    def _calls(self) -> Iterator[Edit]:
        combined, sites = self._combined, list(self._sites())
        for site in sites:
            launch, values = site_arguments(combined.text, site)
            stream = launch[3:] if self._takes_stream else []
            qualifier = site[0].partition(combined.name)[0] if "::" in site[0].partition("<")[0] else ""
            call = f"{qualifier}{self._name}_on({stream[0]}, " if stream else f"{qualifier}{self._name}("
            yield site.start(), site.start("arguments") + 1, idle_marks(site, launch, [*stream, *values]) + call
        if sites and sites[0].start() < combined.entry.start:
            for prototype in list(filter(only_declares, combined.uses.by_name[combined.name]))[:1]:
                yield prototype.end, prototype.end, "".join(f"\n{head};" for head in self._heads())

    def _unused_mark(self) -> Iterator[Edit]:
        entry = self._combined.entry
        if entry.tokens[0] == "static" and not any(copy.is_original for copy in self._combined.copies):
            yield entry.start, entry.start, "__attribute__((unused)) "


def _widened(formula: str) -> str:
    return re.sub(r"^\(?", r"\g<0>(long long)", formula) if not formula.isidentifier() else formula
