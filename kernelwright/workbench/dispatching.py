"""Turns a dispatch into the one thing to ship, and checks that as a candidate."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from kernelwright.devices.base import UnavailableError
from kernelwright.devices.program import Program
from kernelwright.dispatch.choosing import account
from kernelwright.dispatch.source import Combined, with_choosing_entry
from kernelwright.dispatch.variants import Variant, refusal
from kernelwright.errors import CandidateError, InputError
from kernelwright.kernel.finishing import finished
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.results import DISPATCHER, Candidate, Choice, Dispatch, Dispatcher, Requirements, Verdict
from kernelwright.kernel.workloads import Workload
from kernelwright.languages.preprocess import without_includes
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.verify.gate import Gate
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
            return self._in_one_source(dispatch)
        except CandidateError as error:
            return Dispatcher(Verdict(error.reason, error.message))
        except (InputError, UnavailableError) as error:
            return Dispatcher(Verdict("unsupported", str(error)))

    def program(self, dispatch: Dispatch, workload: Workload) -> Program:
        """What is timed at that shape."""
        kernel = self._written(dispatch)
        return self.gate.toolchain.build(kernel, kernel.code)

    @property
    def _original(self) -> Kernel:
        return self.gate.oracle.kernel

    def _in_one_source(self, dispatch: Dispatch) -> Dispatcher:
        kernel, original = self._written(dispatch), self._original
        path, program = (
            self.save(DISPATCHER, kernel.source.suffix, kernel.code),
            self.gate.toolchain.build(kernel, kernel.code),
        )
        verdict = self.gate.check(kernel, kernel.code, path)
        if verdict.accepted:
            verdict = self.gate.check_at(program, path, [edge.sizes for edge in dispatch.edges]) or verdict
        if not verdict.accepted:
            return Dispatcher(verdict, kernel.code)
        found = Requirements(warnings=tuple(filter(None, [checked_instance(kernel, kernel.code)])))
        found = at_other_sizes(found, kernel, kernel.code, self.other_sizes)
        code = finished(original, kernel.code, found)
        found = with_build_line(found, original, code, kernel.name, self.settings, self.environment)
        return Dispatcher(verdict, code, original.name, requirements=found)

    def _written(self, dispatch: Dispatch) -> Kernel:
        original, toolchain = self._original, self.gate.toolchain
        if original.signature.on_device and not original.signature.is_launcher:
            raise refusal("not yet for kernels.")
        variants = [
            variant_of(toolchain, original, self.load(c.candidate), c, n) for n, c in enumerate(dispatch.variants, 1)
        ]
        comment = account(dispatch, self.environment["device"])
        return first_that_builds(
            toolchain, original, variants, lambda parts: with_choosing_entry(parts, dispatch.rules, comment)
        )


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
        toolchain.build(kernel := replace(original, source=source, knobs=(), restrictions=()), code)
        return kernel

    try:
        return built(share=False)
    except CandidateError as error:
        if error.reason != "compile_error":
            raise
        return built(share=True)
