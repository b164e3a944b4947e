"""A case is one set of arguments with the original's answer. A group is the cases of one shape."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from kernelwright.devices import host_memory
from kernelwright.devices.arguments import Arguments
from kernelwright.kernel.binding import Value
from kernelwright.kernel.dtypes import Array
from kernelwright.sandbox.policy import MIB
from kernelwright.verify.shapes import Shape
from kernelwright.verify.tolerance import Allowance
from kernelwright.verify.variations import Variation

Observe = Callable[[list[Array]], dict[int, Array]]
"""From the slots after a launch, what the script wants compared. Its arrays are numbered on from the last slot."""

LARGE_BYTES = 64 * MIB
"""A case this large is made only when it is needed, and is freed when room is short."""
_MIN_ROOM = 1024 * MIB
_ROOM_IN_ARGUMENTS = 2.7
"""Two cases with their answers, where a third of the arguments are outputs."""
_QUICK_SECONDS = 1.0
_BYTES_FOR_A_ROW = 4096


@dataclass(frozen=True)
class Recipe:
    """How a case's inputs are made again, and how it is launched."""

    make: Callable[[], list[Array]]
    is_repeatable: Callable[[], bool]
    """False for a script that draws numbers which no seed decides. Its cases are never freed."""
    observe: Observe | None = None
    unaligned: bool = False
    read_only: tuple[int, ...] = ()
    is_varied: bool = False
    """Such inputs may be more than the original can take, so they are kept from the worker that the rest use."""

    def arguments(self, inputs: Sequence[Array]) -> Arguments:
        return Arguments(inputs, unaligned=self.unaligned, read_only=self.read_only)


@dataclass(frozen=True)
class Leniency:
    """What one inexact output was held to."""

    name: str
    rule: str
    share: float = 0.0
    """Of the largest value, where the rule is the measured one."""
    is_nominal: bool = False


class Case:
    """Once it has been freed, its arrays are made again from their seed."""

    def __init__(
        self, store: CaseStore, label: str, junk: bool, recipe: Recipe, remake: Callable[[Case], None]
    ) -> None:
        self.label = label
        """The arguments' shapes and values, for messages."""
        self.junk, self.recipe = junk, recipe
        self.seconds = 0.0
        """The original's time."""
        self.nbytes = 0
        self.rows = 0
        """How many arrays its lists of arrays hold."""
        self.changed: list[int] = []
        """The slots that the original changes."""
        self.outputs: list[int] = []
        """What is compared within a tolerance: those slots, or else the arrays that `observe` gives."""
        self.truth: dict[int, Array] | None = None
        """By slot, from the wider build. Made only when a candidate differs from the original."""
        self.passed: dict[tuple[int, int], list[Leniency]] = {}
        """The slot and digest of each inexact output that has passed. Seeing one again needs no comparison."""
        self.answers: dict[int, Array] | None = None
        """By slot, the original's outputs."""
        self.answer_digests: dict[int, int] = {}
        self.input_digests: dict[int, int] | None = None
        """Kept when it is freed, to be sure that its script makes the same data again."""
        self.held: Arguments | None = None
        self._store, self._remake = store, remake

    @property
    def weight(self) -> int:
        """Its bytes, with as many for each row as would take as long to make."""
        return self.nbytes + _BYTES_FOR_A_ROW * self.rows

    @property
    def is_large(self) -> bool:
        return self.nbytes >= LARGE_BYTES

    @property
    def arguments(self) -> Arguments:
        if self.held is None:
            self._remake(self)
        assert self.held
        self._store.touch(self)
        return self.held

    @property
    def inputs(self) -> list[Array]:
        return self.arguments.arrays

    @property
    def expected(self) -> list[Array]:
        """Every slot after the original has run. An unchanged one is the input itself."""
        return [self.answer(slot) if slot in self.changed else array for slot, array in enumerate(self.inputs)]

    def answer(self, slot: int) -> Array:
        """One slot of `expected`. A small output outlives its inputs."""
        if self.answers is None or slot not in self.answers:
            inputs = self.inputs
            return self.answers[slot] if self.answers and slot in self.answers else inputs[slot]
        return self.answers[slot]

    def before(self, slot: int) -> Array | None:
        """What the slot holds at the launch. An observed array has no such value."""
        return self.inputs[slot] if slot < len(self.inputs) else None

    def is_known(self, slot: int, digest: int) -> bool:
        """Whether bytes with this digest are right for the slot."""
        if slot not in self.answer_digests:
            is_input = slot not in self.changed
            found = self.arguments.digests[slot] if is_input else host_memory.digest(self.answer(slot))
            self.answer_digests[slot] = found
        return digest == self.answer_digests[slot] or (slot, digest) in self.passed

    def arrays_held(self) -> list[Array]:
        return [*(self.held.arrays if self.held else ()), *(self.answers or {}).values(), *(self.truth or {}).values()]

    def free(self, for_good: bool = False) -> None:
        """What is small stays, and so does an answer that took long."""
        if self.held and not for_good:
            self.input_digests = self.held.digests
        self.held = None
        if _is_large(self.truth):
            self.truth = None
        if _is_large(self.answers) and (for_good or self.seconds < _QUICK_SECONDS):
            self.answers = None


class CaseStore:
    """Keeps the large cases of one problem within a few times its arguments. The least recently used go first."""

    def __init__(self) -> None:
        self.timed: Case | None = None
        """It goes last, because every sweep returns to it."""
        self._held: dict[Case, None] = {}
        self._largest = self._largest_held = 0

    def touch(self, case: Case) -> None:
        if case.is_large:
            self._held.pop(case, None)
            self._held[case] = None

    def add(self, case: Case) -> None:
        self.touch(case)
        self._largest = max(self._largest, case.nbytes)
        self._largest_held = max(self._largest_held, sum(array.nbytes for array in case.arrays_held()))
        self.make_room(0, keep=case)

    def make_room(self, size: int | None = None, keep: Case | None = None) -> None:
        """By default, for one more of the largest."""
        room = max(_MIN_ROOM, _ROOM_IN_ARGUMENTS * self._largest) - (self._largest_held if size is None else size)
        for case in sorted(self._held, key=lambda case: case is self.timed):
            arrays = {id(array): array.nbytes for held in self._held for array in held.arrays_held()}
            if sum(arrays.values()) <= room:
                return
            if case is not keep and case.recipe.is_repeatable():
                del self._held[case]
                case.free()

    def discard(self, case: Case) -> None:
        if case.is_large:
            self._held.pop(case, None)
            case.free(for_good=True)


@dataclass(eq=False)
class Group:
    """Cases that differ only in their data."""

    shape: Shape
    sizes: tuple[int, ...]
    """What each call of `dim` returned."""
    variation: Variation | None = None
    base: Group | None = None
    """For a group that is ours and not the script's own choice: the one that it is like."""
    cases: list[Case] = field(default_factory=list)
    """What every candidate is run on, as far as it has been made."""
    unmade: list[Callable[[], Case]] = field(default_factory=list)
    spare: list[Case] = field(default_factory=list)
    """More of the same, made for timing batches and for better estimates of noise."""
    allowances: dict[tuple[int, str, Case | None, str | None], Allowance] = field(default_factory=dict)
    """By slot, field, the case if its output is so large that it has its own, and precision."""
    claimed: list[Value] = field(default_factory=list)
    """A user's `expected` for the first case, until it has been checked."""
    is_far: bool = False
    """So far above the nominal size that a rewrite may fairly run out of stack, grid or time."""
    is_dropped: bool = False
    """The original turned out not to be well defined on it."""

    def each_case(self) -> Iterator[Case]:
        """Each is made just before its turn."""
        yield from self.cases.copy()
        while self.unmade:
            self.cases.append(self.unmade[0]())
            self.unmade.pop(0)
            self.allowances.clear()
            yield self.cases[-1]

    def at_hand(self, turn: int = 0) -> Case:
        """One that need not be made again, if there is one."""
        held = [case for case in self.cases if case.held] or self.cases
        return held[turn % len(held)]

    def describe(self, case: Case) -> str:
        text = f"{case.label}, with {self.variation.description}" if self.variation else case.label
        return f"{text}, with junk in the outputs" if case.junk else text


def _is_large(arrays: dict[int, Array] | None) -> bool:
    return sum(array.nbytes for array in (arrays or {}).values()) >= LARGE_BYTES // 4
