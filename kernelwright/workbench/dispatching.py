"""Turns a dispatch into the one thing to ship, and checks that as a candidate."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kernelwright.common.files import safe_name
from kernelwright.devices.base import UnavailableError
from kernelwright.devices.program import KernelProgram, Program
from kernelwright.dispatch.choosing import account, as_comment
from kernelwright.dispatch.extents import extents_of
from kernelwright.dispatch.launcher import Launch, Launcher, Launching, launcher_name
from kernelwright.dispatch.source import Combined, with_choosing_entry
from kernelwright.dispatch.table import chosen_in, geometry_in, table_text, variant_entry
from kernelwright.dispatch.variants import Variant, with_text
from kernelwright.errors import CandidateError, InputError
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.entry_points import Entry
from kernelwright.kernel.finishing import finished, launch_sites
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.results import DISPATCHER, Candidate, Choice, Dispatch, Dispatcher, Requirements, Verdict
from kernelwright.kernel.units import top_level
from kernelwright.kernel.workloads import Workload, variant_for
from kernelwright.languages.preparing import prepared
from kernelwright.languages.preprocess import without_includes
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.verify.gate import Gate
from kernelwright.workbench.launch_arguments import is_batched
from kernelwright.workbench.other_sizes import OtherSizes
from kernelwright.workbench.requirements import at_other_sizes, checked_instance, with_build_line


@dataclass(frozen=True)
class Dispatching:
    """`save` takes a name, a suffix and a text, and gives a path."""

    gate: Gate
    load: Callable[[Candidate], Kernel]
    save: Callable[[str, str, str], str]
    other_sizes: OtherSizes
    settings: BuildSettings
    environment: Mapping[str, str]

    def dispatcher(self, dispatch: Dispatch) -> Dispatcher:
        """Whatever fails is in its verdict."""
        try:
            return self._table(dispatch) if self._original.source.language == "opencl" else self._source(dispatch)
        except CandidateError as error:
            return Dispatcher(Verdict(error.reason, error.message))
        except (InputError, UnavailableError) as error:
            return Dispatcher(Verdict("unsupported", str(error)))

    def program(self, dispatch: Dispatch, workload: Workload) -> Program:
        """What is timed at that shape. Where a kernel answers a kernel, both go by the device's clock."""
        choice = dispatch.variants[variant_for(dispatch.rules, workload.scalars)]
        kernel = self.load(choice.candidate)
        if _is_kernel(self._original) and _is_kernel(kernel):
            return self.gate.toolchain.build(kernel, kernel.code_with(choice.values))
        kernel = self._written(dispatch)
        return self.gate.toolchain.build(kernel, kernel.code)

    @property
    def _original(self) -> Kernel:
        return self.gate.oracle.kernel

    def _source(self, dispatch: Dispatch) -> Dispatcher:
        kernel, original = self._written(dispatch), self._original
        verdict = self._verdict(kernel, self.gate.toolchain.build(kernel, kernel.code), dispatch.edges)
        if not verdict.accepted:
            entry = f" --candidate-kernel {shlex.quote(kernel.name)}" if kernel.name != original.name else ""
            return Dispatcher(replace(verdict, reproduce=verdict.reproduce and verdict.reproduce + entry), kernel.code)
        warnings = filter(None, [checked_instance(original, kernel.code), self._launches_left(kernel)])
        found = at_other_sizes(Requirements(warnings=tuple(warnings)), kernel, kernel.code, self.other_sizes)
        code = finished(kernel, kernel.code, found)
        found = with_build_line(found, original, code, kernel.name, self.settings, self.environment)
        return Dispatcher(verdict, code, kernel.name, requirements=found)

    def _table(self, dispatch: Dispatch) -> Dispatcher:
        """The user's own source stays, since their host code knows only its launch."""
        original, extents, stem = self._original, self._extents(), Path(self._original.source.path).stem
        stem = safe_name(original.name if stem == original.name else f"{stem}_{original.name}")
        variants = {f"{stem}_v{variant.number}.cl": variant for variant in self._variants(dispatch)}
        programs = {name: self._kernel_program(variant) for name, variant in variants.items()}
        entries = [
            variant_entry(v, name, programs[name].geometry, original.signature, extents) for name, v in variants.items()
        ]
        measured, name = account(dispatch, self.environment["device"]), f"{stem}.dispatch.json"
        text = table_text(original.signature, dispatch.rules, entries, self.settings.flags, measured)
        table, files, verdicts, found = json.loads(text), {name: text}, [], []
        for number, entry in enumerate(table["variants"]):
            variant, program = variants[entry["source"]], programs[entry["source"]]
            kernel = with_text(variant.kernel, variant.code)
            program = replace(program, geometry=geometry_in(entry, original.signature, kernel.signature, extents))
            edges = [edge for edge in dispatch.edges if chosen_in(table, edge.scalars) == number]
            verdicts.append(self._verdict(kernel, program, edges))
            if not verdicts[-1].accepted:
                return Dispatcher(verdicts[-1])
            own = at_other_sizes(Requirements(), kernel, variant.code, self.other_sizes)
            code = prepared(kernel, finished(kernel, variant.code, own), self.settings.sources)
            files[entry["source"]] = code
            found.append(with_build_line(own, original, code, kernel.name, self.settings, self.environment))
        warnings = dict.fromkeys(warning for verdict in verdicts for warning in verdict.warnings)
        host = f"{Path(original.source.path).name} stays as it is. The gain needs a host program that follows {name}."
        return Dispatcher(
            replace(verdicts[-1], warnings=tuple(warnings)), original.code, "", files, _of_all(found, host)
        )

    def _verdict(self, kernel: Kernel, program: Program, edges: Sequence[Workload]) -> Verdict:
        path = self.save(DISPATCHER, kernel.source.suffix, kernel.code)
        verdict = self.gate.check(kernel, kernel.code, path)
        return (verdict.accepted and self.gate.check_at(program, path, [edge.sizes for edge in edges])) or verdict

    def _written(self, dispatch: Dispatch) -> Kernel:
        original, toolchain, variants = self._original, self.gate.toolchain, self._variants(dispatch)
        rules, comment = dispatch.rules, as_comment(account(dispatch, self.environment["device"]))
        if not _is_kernel(original):
            return first_that_builds(toolchain, original, variants, lambda c: with_choosing_entry(c, rules, comment))
        programs = [self._kernel_program(variant) if _is_kernel(variant.kernel) else None for variant in variants]
        launches = [Launch(program.geometry, program.shared_bytes) if program else None for program in programs]
        launching = Launching(launches, self._extents(), not is_batched(original, self._cases()))
        return first_that_builds(toolchain, original, variants, lambda c: Launcher(c, launching).text(rules, comment))

    def _launches_left(self, kernel: Kernel) -> str | None:
        original, source = self._original, top_level(kernel.code)
        if not _is_kernel(original):
            return None
        hosts = (
            u for s in launch_sites(kernel.code, original.name) for u in source.units if u.start <= s.start() < u.end
        )
        known = top_level(original.code).by_name
        names = ", ".join(sorted({name for host in hosts for name in host.names if name in known}))
        stays = f"{original.name} stays as it is. The gain needs a call of {kernel.name} in place of each launch"
        if names:
            return f"{stays}, also in {names}, whose launch may not be the one that was checked."
        return None if any(launch_sites(original.code, original.name)) else f"{stays}."

    def _variants(self, dispatch: Dispatch) -> list[Variant]:
        toolchain, numbered = self.gate.toolchain, enumerate(dispatch.variants, 1)
        return [variant_of(toolchain, self._original, self.load(c.candidate), c, number) for number, c in numbered]

    def _kernel_program(self, variant: Variant) -> KernelProgram:
        program = self.gate.toolchain.build(variant.kernel, variant.code)
        assert isinstance(program, KernelProgram)
        return program

    def _cases(self) -> list[Sequence[Array]]:
        reference = self.gate.judges[0].reference
        groups = (*reference.groups(costly=False), reference.nominal, *reference.timed_groups())
        return [group.cases[0].inputs for group in groups]

    def _extents(self) -> dict[str, str]:
        return extents_of(self._original.signature, self._cases())


def variant_of(toolchain: Toolchain, original: Kernel, loaded: Kernel, choice: Choice, number: int) -> Variant:
    code = loaded.code_with(choice.values)
    expanded = toolchain.expanded(loaded.source, without_includes(code)) or ""
    return Variant(number, choice, replace(loaded, imported=original.imported), code, expanded)


def first_that_builds(
    toolchain: Toolchain, original: Kernel, variants: Sequence[Variant], write: Callable[[Combined], str]
) -> Kernel:
    """Only a compiler can tell that a helper overloads a library's function, and so must keep its name."""

    def built(share: bool) -> Kernel:
        code = write(Combined(original, variants, share))
        source = replace(original.source, text=code, path=DISPATCHER + original.source.suffix)
        kernel = replace(original, source=source, knobs=(), restrictions=())
        if _is_kernel(original):
            kernel = replace(kernel, signature=toolchain.describe(source, Entry(launcher_name(original))).signature)
        toolchain.build(kernel, code)
        return kernel

    try:
        return built(share=False)
    except CandidateError as error:
        if error.reason != "compile_error":
            raise
        return built(share=True)


def _is_kernel(kernel: Kernel) -> bool:
    return kernel.signature.on_device and not kernel.signature.is_launcher


def _of_all(each: Sequence[Requirements], warning: str) -> Requirements:
    return Requirements(
        each[0].build_line,
        tuple(dict.fromkeys(need for own in each for need in own.needs)),
        tuple(sizes for sizes in each[0].other_sizes if all(sizes in own.other_sizes for own in each)),
        {name: size for own in each for name, size in own.tied_to.items()},
        warnings=(*dict.fromkeys(text for own in each for text in own.warnings), warning),
    )
