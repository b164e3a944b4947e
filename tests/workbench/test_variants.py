"""Which variant runs where, on made-up times."""

import contextlib
import itertools
import math
import random
from types import SimpleNamespace

import pytest

from kernelwright.common.deadline import Deadline
from kernelwright.errors import CandidateError
from kernelwright.kernel.results import Candidate, Choice, Field, Verdict
from kernelwright.kernel.workloads import Workload
from kernelwright.workbench.boundaries import DispatchPlanner
from kernelwright.workbench.variants import NEAR, grow_tree, leaf_for, leaves_of, serving


class Machine:
    """Stands for the timed shapes. A program is a function from sizes to seconds."""

    def __init__(self, *shapes, multiple_of=1, names="mn"):
        self._multiple_of, self._names = multiple_of, names
        self.workloads = tuple(self._workload(sizes if isinstance(sizes, tuple) else (sizes,)) for sizes in shapes)

    def _workload(self, sizes):
        return Workload(str(sizes), sizes, dict(zip(self._names, sizes, strict=False)))

    def _stopwatch(self, sizes):
        worker = SimpleNamespace(close=lambda: None)
        gate = SimpleNamespace(device=SimpleNamespace(lock=contextlib.nullcontext()), worker=lambda: worker)
        return SimpleNamespace(
            gate=gate,
            group=SimpleNamespace(cases=[SimpleNamespace(seconds=1, label="")], sizes=sizes),
            time=lambda _, program, cutoff: SimpleNamespace(seconds=1e-9 * program(*sizes)),
        )

    def stopwatch(self, shape):
        return self._stopwatch(self.workloads[shape].sizes)

    @contextlib.contextmanager
    def between(self, sizes):
        sizes = tuple(max(1, size // self._multiple_of) * self._multiple_of for size in sizes)
        yield self._workload(sizes), self._stopwatch(sizes)

    def plan(self, programs, rejected=(), **options):
        contenders = tuple(Choice(Candidate(name, "")) for name in programs)
        costs = list(programs.values())
        winners = tuple(min(range(len(costs)), key=lambda n: costs[n](*w.sizes)) for w in self.workloads)

        def accept(choice, sizes):
            try:
                for each in sizes:
                    programs[choice.candidate.name](*each)
            except CandidateError as error:
                return Verdict(error.reason, error.message)
            return Verdict("wrong_output" if choice.candidate.name in rejected else None, "Its sum is off.")

        planner = DispatchPlanner(self, contenders, lambda choice: programs[choice.candidate.name], accept, Deadline())
        return planner.plan(Field(contenders, winners, **options))


def names(dispatch):
    return [choice.candidate.name for choice in dispatch.variants]


def chosen(dispatch, **scalars):
    return dispatch.choice_at(Workload("", (), scalars)).candidate.name


THREE = {"original": lambda n: 20 * n, "simd": lambda n: 4 * n, "threads": lambda n: 30_000 + n}


@pytest.mark.parametrize("shapes", [(100, 1_000_000), (1_000_000, 8192, 100), (1, 9000, 11_000)])
def test_a_boundary_lies_where_the_variants_are_level(shapes):
    dispatch = Machine(*shapes).plan(THREE)

    assert names(dispatch) == ["simd", "threads"]
    for n in (round(1.05**power) for power in range(290)):
        assert THREE[chosen(dispatch, m=n)](n) <= 1.05 * min(cost(n) for cost in THREE.values())


@pytest.mark.parametrize("multiple_of", [1, 64])
def test_the_edges_are_the_nearest_valid_sizes_on_either_side(multiple_of):
    dispatch = Machine(128, 2**20, multiple_of=multiple_of).plan(THREE)
    below, above = dispatch.edges

    assert above.sizes[0] - below.sizes[0] == multiple_of
    assert [dispatch.choice_at(edge).candidate.name for edge in dispatch.edges] == ["simd", "threads"]


def test_one_that_wins_nowhere_ships_alone_if_it_is_near_the_best_everywhere():
    programs = THREE | {"both": lambda n: 1.02 * min(4 * n, 30_000 + n)}
    assert names(Machine(100, 10**6).plan(programs)) == ["both"]

    dispatch = Machine(100, 10**6).plan(programs, rejected=["both"])
    assert (names(dispatch), dispatch.dropped) == (["simd", "threads"], {3: Verdict("wrong_output", "Its sum is off.")})


def test_the_original_stays_where_all_else_is_slower_however_little():
    programs = {"original": lambda n: n, "rewrite": lambda n: 1.01 * n if n < 1000 else n / 2}
    assert names(Machine(100, 10**6).plan(programs)) == ["original", "rewrite"]


def test_a_pinned_shape_gets_the_original():
    dispatch = Machine(100, 10**6).plan(THREE, pinned=(0,))
    assert (chosen(dispatch, m=100), chosen(dispatch, m=10**6)) == ("original", "threads")


@pytest.mark.parametrize(("options", "scalars"), [({"may_dispatch": False}, "m"), ({}, "")])
def test_with_no_way_to_choose_the_variant_is_one_that_slows_no_shape(options, scalars):
    dispatch = Machine(100, 10**6, names=scalars).plan(THREE, **options)

    assert names(dispatch) == ["simd"]
    assert ("no integer argument tells them apart" in "".join(dispatch.warnings)) == (not scalars)


def test_a_variant_that_is_wrong_between_the_shapes_is_dropped():
    def broken(n):
        if n not in (100, 10**6):
            raise CandidateError("wrong_output", "out[7] is 0.")
        return 30_000 + n

    dispatch = Machine(100, 10**6).plan(THREE | {"threads": broken, "twin": lambda n: 2 * broken(n)})
    assert (names(dispatch), list(dispatch.dropped)) == (["simd"], [2, 3])


def test_accused_variants_all_go_unless_one_of_them_is_to_blame():
    def broken(n):
        if n == 77:
            raise CandidateError("wrong_output", "out[7] is 0.")
        return 30_000 + n

    machine, programs = Machine(100, 10**6), THREE | {"threads": broken}
    assert names(machine.plan(programs, accused=(1, 2), doubtful_sizes=((77,),))) == ["simd"]
    assert names(machine.plan(programs, accused=(1, 2), doubtful_sizes=((78,),))) == ["original"]


def test_the_original_gets_the_sizes_between_at_which_it_beats_both_winners():
    programs = {"original": lambda n: 1000 + 10 * n, "tiny": lambda n: n * n, "threads": lambda n: 10**6 + n}
    dispatch = Machine(10, 10**7).plan(programs)

    assert names(dispatch) == ["tiny", "original", "threads"]
    for n in (round(1.1**power) for power in range(170)):
        assert programs[chosen(dispatch, m=n)](n) <= 1.12 * programs["original"](n)


def test_a_variant_that_wins_two_shapes_is_tried_between_them():
    programs = {"original": lambda n: 2 * n, "tiled": lambda n: 5 * n if 3000 < n < 30_000 else n}
    dispatch = Machine(100, 10**6).plan(programs)

    assert [chosen(dispatch, m=n) for n in (2500, 3500, 25_000, 35_000)] == ["tiled", "original", "original", "tiled"]


def test_sizes_that_grow_together_are_judged_by_their_product_and_others_by_the_axis_that_matters():
    by_work = {name: lambda m, n, cost=cost: cost(m * n) for name, cost in THREE.items()}
    dispatch = Machine((10, 10), (1000, 1000)).plan(by_work)
    assert (chosen(dispatch, m=2, n=10**5), chosen(dispatch, m=1000, n=2)) == ("threads", "simd")

    by_axis = {
        "original": lambda m, n: 9 * m * n,
        "rows": lambda m, n: m * (n + 64),
        "columns": lambda m, n: n * (m + 64),
    }
    dispatch = Machine((4, 4096), (4096, 4)).plan(by_axis)
    assert (chosen(dispatch, m=8, n=2000), chosen(dispatch, m=2000, n=8)) == ("rows", "columns")


@pytest.mark.parametrize("seed", range(60))
def test_any_table_gets_the_fewest_variants_that_serve_every_shape(seed):
    draw = random.Random(seed)
    sizes = draw.sample(list(itertools.product((0, 1, 8, 64, 512), repeat=2)), draw.randint(2, 12))
    workloads = [Workload("", size, dict(zip("mn", size, strict=True))) for size in sizes]
    times = [{n: draw.choice((1, 1.02, 1.05, 2, math.inf if n else 3)) for n in range(6)} for _ in sizes]
    allowed = [serving(each, min(each, key=each.get)) for each in times]
    tree = grow_tree(workloads, times, allowed)

    for workload, each in zip(workloads, times, strict=True):
        assert each[leaf_for(tree, workload)] <= min(NEAR * min(each.values()), each[0])
    fewer = itertools.combinations(range(6), len(leaves_of(tree)) - 1)
    assert not any(all(own.intersection(cover) for own in allowed) for cover in fewer)
