"""A line's champions and nights at several shapes."""

from kernelwright.history.line import Champion, Line, Night, title
from kernelwright.history.timing import Timing
from kernelwright.kernel.results import Candidate, Choice


def night(number, sizes, ms=1.0, device="A"):
    return Night(f"run-{number}", number, "run-0", Timing(ms, 0.02, 20), "same", {"device": device}, sizes)


def line_of(*runs):
    """Each run is its shapes. A shape's champion has its sizes for a name."""
    line = Line("key")
    for number, shapes in enumerate(runs):
        champions = {
            title("A", sizes): Champion(Choice(Candidate(str(sizes), "")), "run-0", 0, None) for sizes in shapes
        }
        line = line.merged(Line("key", champions, tuple(night(number, sizes) for sizes in shapes)))
    return line


def holder(line, sizes, device="A"):
    champion = line.champion_at(device, sizes)
    return champion and champion.choice.candidate.name


def test_a_new_shape_inherits_from_the_nearest_of_the_last_run_and_a_returning_one_has_its_own():
    line = line_of([(100,), (1,)], [(10,), (10_000,)])

    assert [holder(line, sizes) for sizes in ((100,), (110,), (1000,), ())] == [
        "(100,)",
        "(10,)",
        "(10000,)",
        "(10000,)",
    ]
    assert holder(line, (100,), device="B") is None


def test_a_shape_is_held_only_against_its_own_nights():
    line = line_of([(10,), (20,)], [(10,), (20,)])

    slowdown = line.slowdown(night(9, (20,), ms=2), tolerance=0.1)

    assert (slowdown.shape, slowdown.nights) == ("20", 2)
    assert line.slowdown(night(9, (30,), ms=2), tolerance=0.1) is None
    assert line.slowdown(night(9, (20,), ms=2, device="B"), tolerance=0.1).changed == {"device": ("A", "B")}


def test_many_shapes_do_not_shorten_the_memory_and_a_shape_that_is_long_gone_is_forgotten():
    steady = [(size,) for size in range(1, 9)]

    line = line_of([(99,), *steady], *[steady] * 60)

    assert len(line.nights) == 60 * 8
    assert line.champions.keys() == {title("A", sizes) for sizes in steady}
