"""Floating-point instructions against fractions, ml_dtypes, and the error bounds that NVIDIA states."""

import functools
import itertools
import math
import operator
from fractions import Fraction

import numpy as np
import pytest
from ptx_forms import FORMATS, ROUNDINGS, differences, exact_fma, executed
from scipy import special

SIZES = [150, pytest.param(6000, marks=pytest.mark.soak)]
F32 = FORMATS["f32"]


def samples(kind, count):
    """Bits of any size, near one, tiny and huge. Many have few digits, so that results tie or cancel."""
    rng, layout = np.random.default_rng(count), FORMATS[kind]
    fraction_bits, one, top = layout.precision - 1, int(layout.encoded(1.0)), int(layout.encoded(layout.largest))
    shape, reach = (count, 3), min(layout.precision + 2, 14) << fraction_bits
    sizes = np.concatenate(
        [
            rng.integers(0, top, shape, np.uint64),
            *(rng.integers(one - spread, one + spread, shape, np.uint64) for spread in (reach, 2 << fraction_bits)),
            rng.integers(one, min(one + (66 << fraction_bits), top), shape, np.uint64),
            rng.choice(np.array([0, one - (2 << fraction_bits), top - (3 << fraction_bits)], np.uint64), shape)
            + rng.integers(0, 3 << fraction_bits, shape, np.uint64),
        ]
    )
    cut = rng.integers(0, fraction_bits, sizes.shape, np.uint64) * rng.integers(0, 2, sizes.shape, np.uint64)
    bits = sizes >> cut << cut | rng.integers(0, 2, sizes.shape, np.uint64) << layout.bits - 1
    with np.errstate(all="ignore"):
        bits[::7, 2] = layout.encoded(-layout.values(bits[::7, 0]) * layout.values(bits[::7, 1]))
    edges = layout.edges()
    return np.concatenate([np.array([(a, b, rng.choice(edges)) for a in edges for b in edges]), bits])


def paired(bits, size=16):
    """Each with the one before it, as its upper half."""
    return bits | np.roll(bits, 1, axis=0) << size


class Expectations:
    """Forms that share their operands, each with its results."""

    def __init__(self, kind, rows):
        self.rows = paired(rows) if FORMATS[kind].bits == 16 else rows
        self.columns = FORMATS[kind].values(rows).T.tolist()
        self._forms = {}

    def of(self, truth, sources):
        return list(map(truth, *self.columns[:sources]))

    def add_bits(self, form, bits):
        self._forms[form] = np.array(bits, np.uint64), None

    def add(self, form, kind, *parts):
        """`parts` are the values in the result, from the lowest."""
        layout = FORMATS[kind]
        self._forms[form] = sum(layout.encoded(part) << layout.bits * n for n, part in enumerate(parts)), layout

    def mistakes(self, gpu):
        found = []
        for form, got in executed(gpu, list(self._forms), self.rows).items():
            wanted, layout = self._forms[form]
            shifts = range(0, min(2 * layout.bits, 64), layout.bits) if layout else ()
            plain = sum(layout.encoded(layout.values(got >> by)) << by for by in shifts) if layout else got
            found += differences(form, self.rows, plain, wanted)
        return found


def with_doubles(function, *operands):
    with np.errstate(all="ignore"):
        return float(function(*operands))


def exact_quotient(a, b):
    is_plain = a and b and math.isfinite(a) and math.isfinite(b)
    return Fraction(a) / Fraction(b) if is_plain else with_doubles(np.divide, a, b)


def exact_root(a):
    """Or else so near to it that no rounding tells them apart."""
    if not 0 < a < math.inf:
        return with_doubles(np.sqrt, a)
    scaled = int(Fraction(a) * 4**700)
    root = math.isqrt(scaled)
    return Fraction(2 * root + (root * root != scaled), 2**701)


EXACT = {
    "add": (2, lambda rounding, a, b: exact_fma(a, 1.0, b, rounding)),
    "sub": (2, lambda rounding, a, b: exact_fma(a, 1.0, -b, rounding)),
    "mul": (2, lambda _, a, b: exact_fma(a, b, -0.0)),
    "fma": (3, lambda rounding, a, b, c: exact_fma(a, b, c, rounding)),
    "div": (2, lambda _, a, b: exact_quotient(a, b)),
    "rcp": (1, lambda _, a: exact_quotient(1.0, a)),
    "sqrt": (1, lambda _, a: exact_root(a)),
}


def finished(x, layout, flags):
    """A result that has been rounded."""
    if "ftz" in flags:
        x = layout.flushed(x)
    if "satfinite" in flags and math.isinf(x):
        x = math.copysign(layout.largest, x)
    if "sat" in flags:
        return min(x, 1.0) if x > 0 else 0.0
    return 0.0 if "relu" in flags and x <= 0 else x


def subsets(*words):
    return [chosen for count in range(len(words) + 1) for chosen in itertools.combinations(words, count)]


def extreme(choose, flags, a, b):
    sign = math.copysign(1, a) * math.copysign(1, b)
    numbers = [abs(x) if "xorsign.abs" in flags else x for x in (a, b) if not math.isnan(x)]
    if len(numbers) < (2 if "NaN" in flags else 1):
        return math.nan
    found = choose(numbers, key=lambda x: (x, math.copysign(1, x)))
    return sign * found if "xorsign.abs" in flags else found


@pytest.mark.parametrize("count", SIZES)
@pytest.mark.parametrize("kind", ["f64", "f32", "f16", "bf16"])
def test_arithmetic_is_rounded_once_and_as_asked(hopper, kind, count):
    layout = FORMATS[kind]
    expected, is_short, ftz = Expectations(kind, samples(kind, count)), layout.bits == 16, ["ftz"] * (kind[1] in "13")

    def add(words, flags, sources, truth):
        def result(*operands):
            return finished(truth(*(map(layout.flushed, operands) if "ftz" in flags else operands)), layout, flags)

        values, opcode, names = expected.of(result, sources), ".".join([*words, *flags, kind]), "dabc"[: sources + 1]
        expected.add(f"{opcode} {', '.join(f'{name}{layout.bits}' for name in names)}", kind, values)
        if is_short:
            expected.add(f"{opcode}x2 {', '.join(f'{name}32' for name in names)}", kind, values, np.roll(values, 1))

    for name, rounding in itertools.product(list(EXACT)[: 4 if is_short else None], ROUNDINGS[: 1 if is_short else 4]):
        sources, exact = EXACT[name]
        # Keyed by bits, as the two zeros are equal.
        known = {}

        def truth(*operands, exact=exact, rounding=rounding, known=known):
            key = operands if all(operands) else repr(operands)
            if key not in known:
                known[key] = layout.rounded(exact(rounding, *operands), rounding)
            return known[key]

        for flags in subsets(*ftz, *["sat"] * bool(ftz and name in ("add", "sub", "mul", "fma"))):
            add([name, rounding], flags, sources, truth)
        if name == "fma" and is_short:
            for flags in subsets(*ftz):
                add([name, rounding], (*flags, "relu"), sources, truth)
        elif name == "fma":
            add(["mad", rounding], (), sources, truth)
        elif rounding == "rn" and name in ("add", "sub", "mul"):
            add([name], (), sources, truth)
    for name, choose in (("min", min), ("max", max)):
        for flags in subsets(*ftz, "NaN", "xorsign.abs") if kind != "f64" else [()]:
            add([name], flags, 2, functools.partial(extreme, choose, flags))
    for flags in subsets(*ftz):
        add(["abs"], flags, 1, abs)
        add(["neg"], flags, 1, operator.neg)
    if not is_short:
        add(["copysign"], (), 2, lambda a, b: math.copysign(b, a))
    assert expected.mistakes(hopper) == []


ORDERED = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


@pytest.mark.parametrize("kind", ["f64", "f32", "f16", "bf16"])
def test_comparisons_know_nan_and_subnormals(hopper, kind):
    layout = FORMATS[kind]
    expected, size = Expectations(kind, samples(kind, 20)), layout.bits
    a, b, c = np.array(expected.columns)
    p, unordered = expected.rows[:, 2] % 2 == 1, np.isnan(a) | np.isnan(b)
    both = "selp.b32 x32, 1, 0, q; selp.b32 y32, 2, 0, r; or.b32 d32, x32, y32"
    for ftz in ("", ".ftz")[: 1 + (kind in ("f16", "f32"))]:
        x, y, z = ([layout.flushed(one) if ftz else one for one in column] for column in (a, b, c))
        tests = {name: test(np.array(x), y) & ~unordered for name, test in ORDERED.items()}
        tests |= {f"{name}u": holds | unordered for name, holds in tests.items()} | {
            "num": ~unordered,
            "nan": unordered,
        }
        for name, holds in tests.items():
            expected.add_bits(f"setp.{name}{ftz}.{kind} q, a{size}, b{size}; selp.b32 d32, 1, 0, q", holds)
            if size == 16:
                text = f"setp.{name}.xor{ftz}.{kind}x2 q|r, a32, b32, p; {both}"
                expected.add_bits(text, (holds ^ p) + 2 * (np.roll(holds, 1) ^ p))
            else:
                text = f"setp.{name}.or{ftz}.{kind} q|r, a{size}, b{size}, !p; {both}"
                expected.add_bits(text, (holds | ~p) + 2 * (~holds | ~p))
        holds, sources = tests["leu"], f"a{size}, b{size}"
        expected.add_bits(f"set.leu.and{ftz}.s32.{kind} d32, {sources}, p", (holds & p) * 0xFFFFFFFF)
        for to in {"f16": ["f16"], "bf16": ["bf16"]}.get(kind, ["f32", "f16", "bf16"][: 2 if ftz else 3]):
            expected.add(f"set.leu{ftz}.{to}.{kind} d{FORMATS[to].bits}, {sources}", to, holds)
        if size == 16:
            expected.add_bits(f"set.leu{ftz}.u16.{kind} d16, a16, b16", holds * 0xFFFF)
            expected.add_bits(f"set.leu{ftz}.u32.{kind}x2 d32, a32, b32", paired(holds * 0xFFFF))
            expected.add(f"set.leu{ftz}.{kind}x2.{kind}x2 d32, a32, b32", kind, holds, np.roll(holds, 1))
        if kind == "f32":
            expected.add(f"slct{ftz}.f32.f32 d32, a32, b32, c32", kind, np.where(np.array(z) >= 0, a, b))
    if size > 16:
        expected.add_bits(f"selp.{kind} d{size}, a{size}, b{size}, p", np.where(p, *expected.rows.T[:2]))
        is_subnormal = (a != 0) & (abs(a) < 2.0**layout.least_exponent)
        classes = {"finite": np.isfinite(a), "infinite": np.isinf(a), "number": ~np.isnan(a), "notanumber": np.isnan(a)}
        for name, holds in (classes | {"normal": np.isfinite(a) & ~is_subnormal, "subnormal": is_subnormal}).items():
            expected.add_bits(f"testp.{name}.{kind} q, a{size}; selp.b32 d32, 1, 0, q", holds)
    assert expected.mistakes(hopper) == []


INTEGERS = {
    f"{name[0].replace('i', 's')}{n}": np.iinfo(f"{name}{n}") for name in ("int", "uint") for n in (8, 16, 32, 64)
}
TO_WHOLE = {"rni": round, "rzi": math.trunc, "rmi": math.floor, "rpi": math.ceil}


def conversion_inputs(kind, count):
    """With the numbers at which each narrower type rounds another way, and their neighbours."""
    layout, rng = FORMATS[kind], np.random.default_rng(4)
    marks = [2.0**bits + step for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64) for step in (-1, -0.5, 0, 0.5)]
    for narrow in (FORMATS[name] for name in ("f32", "f16", "bf16", "e4m3", "e5m2")):
        top = int(narrow.encoded(narrow.largest))
        bits = np.array([0, 1, (1 << narrow.precision - 1) - 1, *rng.integers(0, top, 8)])
        lower, upper, last = narrow.values(bits), narrow.values(bits + 1), narrow.values([top - 1, top])
        marks += [*upper, *(lower + upper) / 2, last[1], last[1] + (last[1] - last[0]) / 2]
    bits = layout.encoded([*marks, *np.negative(marks)])
    near = np.concatenate(
        [bits, bits + 1, np.maximum(bits, 1) - 1, layout.edges(), samples(kind, count)[-5 * count :, 0]]
    )
    return near.astype(layout.unsigned).astype(np.uint64)


def conversion_mistakes(gpu, kind, bits):
    layout = FORMATS[kind]
    expected, source = Expectations(kind, np.stack([bits, np.roll(bits, 1), bits], axis=1)), f"a{layout.bits}"

    @functools.cache
    def rounded(to, rounding, flushes):
        def convert(x):
            x = F32.flushed(x) if flushes else x
            if rounding in TO_WHOLE:
                return math.copysign(TO_WHOLE[rounding](x), x) if math.isfinite(x) else x
            return FORMATS[to].rounded(x, rounding)

        return expected.of(convert, 1)

    def results(to, rounding, flags):
        values = rounded(to, rounding, "ftz" in flags and kind == "f32")
        return [finished(x, FORMATS[to], set(flags) - {"ftz" * (to != "f32")}) for x in values] if flags else values

    def opcode(*words):
        return ".".join(filter(None, ["cvt", *words, kind]))

    for to in ("f64", "f32", "f16", "bf16"):
        is_wider = FORMATS[to].bits > layout.bits
        allowed = ["ftz"] * ("f32" in (to, kind)) + ["sat"] * ("bf16" not in (to, kind))
        for rounding in ("", *TO_WHOLE) if to == kind else ("",) if is_wider else ROUNDINGS:
            for flags in subsets(*allowed):
                form = f"{opcode(rounding, *flags, to)} d{FORMATS[to].bits}, {source}"
                expected.add(form, to, results(to, rounding, flags))
    for (to, limits), rounding in itertools.product(INTEGERS.items(), TO_WHOLE):
        for_nan = 1 << limits.bits - 1 if kind == "f64" or limits.bits == 64 else 0
        for_nan *= -1 if limits.min else 1
        for flags in [(), ("ftz", "sat")] if kind == "f32" and limits.bits == 32 else [()]:
            wholes = rounded(kind, rounding, bool(flags))
            numbers = [
                for_nan if x != x else int(min(max(x, low), high))
                for low, high in [(limits.min, limits.max)]
                for x in wholes
            ]
            # With bf16, no register may be wider than its type.
            operands = f"d64, {source}" if kind != "bf16" else f"x{limits.bits}, a16; cvt.s64.{to} d64, x{limits.bits}"
            expected.add_bits(f"{opcode(rounding, *flags, to)} {operands}", [n % 2**64 for n in numbers])
    if kind == "f32":
        for to, rounding, flags in itertools.product(("f16", "bf16"), ("rn", "rz"), subsets("relu", "satfinite")):
            values = results(to, rounding, flags)
            expected.add(f"{opcode(rounding, *flags, to)} d16, a32", to, values)
            expected.add(f"{opcode(rounding, *flags, to + 'x2')} d32, a32, b32", to, np.roll(values, 1), values)
        for rounding, flag in (("rna", "satfinite"), ("rn", "relu"), ("rz", "relu")):
            for flags in subsets(flag):
                expected.add(f"{opcode(rounding, *flags, 'tf32')} d32, a32", "tf32", results("tf32", rounding, flags))
    for to, flags in itertools.product(("e4m3", "e5m2"), (("satfinite",), ("satfinite", "relu"))):
        if kind == "f32":
            values = results(to, "rn", flags)
            expected.add(f"{opcode('rn', *flags, to + 'x2')} d16, a32, b32", to, np.roll(values, 1), values)
        elif kind == "f16":
            values = results(to, "rn", flags)
            expected.add(f"{opcode('rn', *flags, to + 'x2')}x2 d16, a32", to, values, np.roll(values, 1))
    return expected.mistakes(gpu)


@pytest.mark.parametrize("count", SIZES)
@pytest.mark.parametrize("kind", ["f64", "f32", "f16", "bf16"])
def test_floats_are_converted_in_every_rounding(hopper, kind, count):
    is_exhaustive = count > 1000 and FORMATS[kind].bits == 16
    bits = np.arange(2**16, dtype=np.uint64) if is_exhaustive else conversion_inputs(kind, count)
    assert conversion_mistakes(hopper, kind, bits) == []


def test_every_short_float_is_converted_as_ml_dtypes_does(hopper):
    bits = np.arange(2**16, dtype=np.uint64)
    expected, halves = Expectations("f16", bits.repeat(3).reshape(-1, 3)), FORMATS["f16"].values(bits)
    for kind, other in (("f16", "bf16"), ("bf16", "f16")):
        expected.add(f"cvt.f32.{kind} d32, a16", "f32", FORMATS[kind].values(bits))
        expected.add(f"cvt.rn.{other}.{kind} d16, a16", other, FORMATS[kind].values(bits))
    for kind in ("e4m3", "e5m2"):
        layout = FORMATS[kind]
        inside, both = np.clip(halves, -layout.largest, layout.largest), layout.values([bits, bits >> 8])
        expected.add(f"cvt.rn.satfinite.{kind}x2.f16x2 d16, a32", kind, inside, np.roll(inside, 1))
        expected.add(f"cvt.rn.f16x2.{kind}x2 d32, a16", "f16", *both)
        expected.add(f"cvt.rn.relu.f16x2.{kind}x2 d32, a16", "f16", *np.where(both <= 0, 0, both))
    assert expected.mistakes(hopper) == []


@pytest.mark.parametrize("count", SIZES)
def test_integers_are_converted_in_every_rounding(hopper, count):
    rng = np.random.default_rng(5)
    cuts = rng.integers(0, 64, (2, count), np.uint64)
    sparse = rng.integers(0, 2**64, count, np.uint64) >> cuts[0] << cuts[0] >> cuts[1]
    ties = [
        (2**digits + odd << by) + step
        for digits in (8, 11, 24, 53)
        for odd in (1, 3)
        for by in (0, 7, 10)
        for step in (0, 1)
    ]
    ends = [2**n - step for n in (15, 16, 31, 32, 63) for step in (0, 1, 16, 17)]
    bits = np.concatenate([np.arange(128, dtype=np.uint64), sparse, np.array([*ties, *ends], np.uint64)])
    bits = np.concatenate([bits, ~bits, -bits[128:]])
    expected = Expectations("f64", bits.repeat(3).reshape(-1, 3))
    for (kind, limits), to in itertools.product(INTEGERS.items(), ("f64", "f32", "f16", "bf16")):
        layout, numbers = FORMATS[to], bits.astype(limits.dtype).tolist()
        operands = f"d{layout.bits}, a{limits.bits}"
        for rounding in ROUNDINGS:
            known = {number: layout.rounded(number, rounding) for number in set(numbers)}
            expected.add(f"cvt.{rounding}.{to}.{kind} {operands}", to, [known[number] for number in numbers])
        if to != "bf16":
            expected.add(f"cvt.rn.sat.{to}.{kind} {operands}", to, [number > 0 for number in numbers])
    assert expected.mistakes(hopper) == []


def spacing(exact, layout):
    return 2.0 ** (np.maximum(np.frexp(exact)[1] - 1, layout.least_exponent) - layout.precision + 1)


def in_ulps(count):
    return lambda a, exact, layout: count * spacing(exact, layout)


def relative(exponent):
    """No result can be nearer than the subnormal numbers lie."""
    return lambda a, exact, layout: np.maximum(abs(exact) * 2.0**exponent, spacing(exact, layout) * 1.0001)


def absolute(exponent):
    return lambda a, exact, layout: 2.0**exponent


def for_sines(a, exact, layout):
    return np.where(abs(a) <= 2 * np.pi, 2**-20.5, np.where(abs(a) <= 100 * np.pi, 2**-14.7, 2))


def for_logarithms(a, exact, layout):
    return 2.0**-22 * np.where((a > 0.5) & (a < 2), 1, abs(exact))


def rough_quotient(a, b):
    return np.where(np.isfinite(b) & (abs(b) > 2.0**126), a * np.copysign(0, b), a / b)


APPROXIMATE = {
    "f32": {
        **{"div.approx": (rough_quotient, in_ulps(2)), "div.full": (np.divide, in_ulps(2))},
        **{"rcp.approx": (np.reciprocal, in_ulps(1)), "sqrt.approx": (np.sqrt, relative(-23))},
        **{"rsqrt.approx": (lambda a: 1 / np.sqrt(a), relative(-22.9)), "lg2.approx": (np.log2, for_logarithms)},
        **{"sin.approx": (np.sin, for_sines), "cos.approx": (np.cos, for_sines)},
        **{"ex2.approx": (np.exp2, in_ulps(2)), "tanh.approx": (np.tanh, relative(-11))},
    },
    "f16": {"ex2.approx": (np.exp2, relative(-9.9)), "tanh.approx": (np.tanh, absolute(-10.987))},
    "bf16": {"ex2.approx.ftz": (np.exp2, relative(-7)), "tanh.approx": (np.tanh, absolute(-8))},
}


@pytest.mark.parametrize("kind", APPROXIMATE)
def test_approximations_err_by_about_the_manuals_bound_and_no_more(hopper, kind):
    layout, forms = FORMATS[kind], {}
    for opcode, facts in APPROXIMATE[kind].items():
        for ftz in ("", ".ftz") if kind == "f32" and "tanh" not in opcode else ("",):
            forms[f"{opcode}{ftz}.{kind} d{layout.bits}, a{layout.bits}{', b32' * ('div' in opcode)}"] = facts
    pairs = {
        f"{opcode}.{kind}x2 d32, a32": f"{opcode}.{kind} d16, a16" for opcode in APPROXIMATE[kind] if kind != "f32"
    }
    rows = samples(kind, 8000) if kind == "f32" else paired(np.arange(2**16, dtype=np.uint64)).repeat(3).reshape(-1, 3)
    results, found = executed(hopper, [*forms, *pairs], rows), []
    for form, (function, bound) in forms.items():
        got, operands = layout.values(results[form]), layout.values(rows.T[: form.count(",")])
        tiny = 2.0**layout.least_exponent * ("ftz" in form)
        with np.errstate(all="ignore"):
            exact = function(*np.where(abs(operands) < tiny, operands * 0, operands))
            nearest = layout.values(layout.encoded(np.where(abs(exact) < tiny, exact * 0, exact)))
            errors = abs(got - exact) / bound(operands[0], exact, layout)
        is_nearest = layout.encoded(got) == layout.encoded(nearest)
        # Zeros, infinities and NaN are in the manual's tables of special cases.
        is_special = ~np.isfinite(operands).all(axis=0) | (operands == 0).any(axis=0) | np.isnan(exact)
        is_right = is_nearest | (~is_special & (errors <= 1) & (abs(got) >= tiny))
        found += differences(form, rows, results[form], np.where(is_right, results[form], layout.encoded(nearest)))
        if errors[is_right & ~is_nearest].max(initial=0) < 0.55:
            found.append(f"{form} is too exact")
    for pair, single in pairs.items():
        found += differences(pair, rows, results[pair], paired(results[single]))
    assert found == []


def test_first_guesses_for_doubles_have_only_an_upper_word(hopper):
    layout, rows = FORMATS["f64"], samples("f64", 500)
    forms = ["rcp.approx.ftz.f64 d64, a64", "rsqrt.approx.ftz.f64 d64, a64", "rsqrt.approx.f64 d64, a64"]
    reciprocal, guess, full = executed(hopper, forms, rows).values()
    a = layout.values(rows[:, 0])
    with np.errstate(all="ignore"):
        upper = np.array(
            [x if x != x else layout.flushed(y) for x, y in zip(a, layout.values(rows[:, 0] >> 32 << 32), strict=True)]
        )
        for got, exact in ((reciprocal, 1 / upper), (guess, 1 / np.sqrt(upper))):
            assert not (got % 2**32).any()
            assert (got[np.isnan(a)] == 0x7FFFFFFF00000000).all()
            np.testing.assert_allclose(layout.values(got), [layout.flushed(x) for x in exact], rtol=2**-20)
        np.testing.assert_allclose(layout.values(full), 1 / np.sqrt(a), rtol=2**-52)


# From the CUDA Programming Guide: the most ulps from the correctly rounded result, for floats and for doubles.
# Scipy's functions have no more digits than a double, so they judge only floats.
LIBRARY = {
    **{"exp": (np.exp, 2, 1), "exp2": (np.exp2, 2, 1), "exp10": (lambda x: 10**x, 2, 1), "expm1": (np.expm1, 1, 1)},
    **{"log": (np.log, 1, 1), "log2": (np.log2, 1, 1), "log10": (np.log10, 2, 1), "log1p": (np.log1p, 1, 1)},
    **{"sin": (np.sin, 2, 2), "cos": (np.cos, 2, 2), "tan": (np.tan, 4, 2)},
    **{"asin": (np.arcsin, 2, 2), "acos": (np.arccos, 2, 2), "atan": (np.arctan, 2, 2), "atan2": (np.arctan2, 3, 2)},
    **{"sinh": (np.sinh, 3, 2), "cosh": (np.cosh, 2, 1), "tanh": (np.tanh, 2, 1)},
    **{"asinh": (np.arcsinh, 3, 3), "acosh": (np.arccosh, 4, 3), "atanh": (np.arctanh, 3, 2)},
    **{"rsqrt": (lambda x: 1 / np.sqrt(x), 2, 1), "cbrt": (np.cbrt, 1, 1), "rcbrt": (lambda x: 1 / np.cbrt(x), 1, 1)},
    **{"pow": (np.power, 4, 2), "hypot": (np.hypot, 3, 2), "fmod": (np.fmod, 0, 0)},
    **{"erf": (special.erf, 2, None), "erfc": (special.erfc, 4, None), "erfinv": (special.erfinv, 2, None)},
    **{"erfcx": (special.erfcx, 4, None), "normcdf": (special.ndtr, 5, None), "normcdfinv": (special.ndtri, 5, None)},
}


def ulps_apart(layout, got, wanted):
    def places(values):
        sizes = layout.encoded(abs(values)).astype(np.int64)
        return np.where(values < 0, -sizes, sizes)

    return np.where(np.isnan(got) == np.isnan(wanted), abs(places(got) - places(wanted)), 2**62)


def called(gpu, kind, calls, x, y):
    layout, name = FORMATS[kind], {"f64": "double", "f32": "float", "f16": "__half", "bf16": "__nv_bfloat16"}[kind]
    source = f"""{"#include <cuda_fp16.h>" * (kind == "f16")}{"#include <cuda_bf16.h>" * (kind == "bf16")}
#define block_size_x 128
__global__ void kernel({name} *out, const {name} *xs, const {name} *ys, int count) {{
    int i = blockIdx.x * 128 + threadIdx.x;
    if (i >= count) return;
    {name} x = xs[i], y = ys[i];
    {" ".join(f"out[{n} * count + i] = {call};" for n, call in enumerate(calls))}
}}"""
    operands = [values.astype(layout.dtype) for values in (np.zeros((len(calls), len(x))), x, y)]
    return gpu.run(source, *operands, len(x), size=len(x))[0].astype(np.float64).reshape(len(calls), -1)


@pytest.mark.parametrize("count", [3000, pytest.param(200_000, marks=pytest.mark.soak)])
@pytest.mark.parametrize("kind", ["f32", "f64"])
def test_nvidias_math_library_keeps_its_stated_accuracy(hopper, kind, count):
    layout, wider = FORMATS[kind], np.float64 if kind == "f32" else np.longdouble
    if np.finfo(wider).nmant < layout.precision + 8:
        pytest.skip("This processor has no float that is longer than a double.")
    chosen = {name: (truth, ulps[kind == "f64"]) for name, (truth, *ulps) in LIBRARY.items()}
    chosen = {name: facts for name, facts in chosen.items() if facts[1] is not None}
    x, y, _ = layout.values(samples(kind, count).T)
    sources = {name: getattr(truth, "nin", 1) for name, (truth, _) in chosen.items()}
    calls = [f"{name}{'f' * (kind == 'f32')}({', '.join('xy'[:n])})" for name, n in sources.items()]
    excess = {}
    with np.errstate(all="ignore"):
        for (name, (truth, most)), got in zip(chosen.items(), called(hopper, kind, calls, x, y), strict=True):
            wanted = truth(*np.array([x, y], wider)[: sources[name]] * 1).astype(layout.dtype).astype(np.float64)
            apart = ulps_apart(layout, got, wanted)
            if apart[at := apart.argmax()] > most:
                excess[name] = f"{apart[at]} ulps at {x[at]}, {y[at]}, and over {most} {(apart > most).sum()} times"
    assert excess == {}


SHORT_LIBRARY = {
    **{"hexp": np.exp, "hexp2": np.exp2, "hexp10": lambda x: 10**x, "hlog": np.log, "hlog2": np.log2},
    **{"hlog10": np.log10, "hsin": np.sin, "hcos": np.cos, "htanh": np.tanh, "hsqrt": np.sqrt, "hrcp": np.reciprocal},
    **{"hrsqrt": lambda x: 1 / np.sqrt(x), "__hdiv": np.divide},
}


@pytest.mark.parametrize("kind", ["f16", "bf16"])
def test_the_short_floats_math_is_nearly_always_correctly_rounded(hopper, kind):
    """The headers correct the few inputs at which a device errs. Our errors fall on a few others."""
    layout, bits = FORMATS[kind], np.arange(2**16)
    x, y = layout.values([bits, np.random.default_rng(6).permutation(bits)])
    calls = [f"{name}(x{', y' * (name == '__hdiv')})" for name in SHORT_LIBRARY]
    excess = {}
    with np.errstate(all="ignore"):
        for (name, truth), got in zip(SHORT_LIBRARY.items(), called(hopper, kind, calls, x, y), strict=True):
            apart = ulps_apart(layout, got, truth(x, y) if name == "__hdiv" else truth(x))
            if apart.max() > 1 or apart.sum() > 2**16 // 1000:
                excess[name] = f"{apart.max()} ulps at {x[apart.argmax()]}, and {np.count_nonzero(apart)} are wrong"
    assert excess == {}
