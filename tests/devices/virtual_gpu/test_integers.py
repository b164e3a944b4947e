"""Integer instructions against Python's integers, after the pseudocode in NVIDIA's PTX ISA manual."""

import itertools
import operator
import re
from functools import partial

import numpy as np
import pytest
from ptx_forms import differences, executed

NUMBERS = ("s16", "u16", "s32", "u32", "s64", "u64")
WORDS = NUMBERS[2:]
SIGNS = ("s32", "u32")
TESTS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
UNSIGNED_TESTS = {"lo": operator.lt, "ls": operator.le, "hi": operator.gt, "hs": operator.ge}
LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


def width(kind):
    return int(kind[1:])


def value(bits, kind):
    size = width(kind)
    bits &= (1 << size) - 1
    return bits - (1 << size) if kind[0] == "s" and bits >> size - 1 else bits


def clamped(number, kind):
    least = -(1 << width(kind) - 1) if kind[0] == "s" else 0
    return min(max(number, least), least + (1 << width(kind)) - 1)


def packed(parts, size):
    return sum(part % (1 << size) << size * n for n, part in enumerate(parts))


def form(opcode, truth, result, *kinds):
    """`opcode d, a, b, ...`, where `truth` takes the sources as numbers of their kinds."""
    sources = "".join(f", {name}{max(width(kind), 16)}" for name, kind in zip("abc", kinds, strict=False))
    return f"{opcode} d{width(result)}{sources}", truth, kinds


def operands(count):
    rng = np.random.default_rng(1)
    ends = [(1 << bits) + step for bits in (7, 15, 23, 31, 63) for step in (-1, 0)]
    edges = np.array([0, 1, *ends, *(2**64 - end for end in ends[1:-2:2]), 2**32 - 1, 2**64 - 1], np.uint64)

    def anything(rows):
        return rng.integers(0, 2**64, (rows, 3), np.uint64)

    crossed = np.array([(a, b, rng.choice(edges)) for a in edges for b in edges], np.uint64)
    positions = anything(count)
    positions[:, 1:] = rng.choice([*range(70), *range(34), 255, 256, 257, 288], (count, 2))
    every_byte = anything(256) << 8 | np.arange(256, dtype=np.uint64)[:, None]
    small = (anything(count // 2).view(np.int64) >> rng.integers(0, 64, (count // 2, 3))).view(np.uint64)
    both_small = rng.integers(0, 40, (count // 3, 3), np.uint64)
    return np.concatenate([crossed, positions, every_byte, small, both_small, anything(count // 3)])


def arithmetic():
    def quotient(a, b):
        return None if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)

    def remainder(a, b):
        return None if b == 0 else a - b * quotient(a, b)

    plain = {"add": operator.add, "sub": operator.sub, "mul.lo": operator.mul, "min": min, "max": max}
    for k in NUMBERS:
        size = width(k)
        for name, truth in {**plain, "div": quotient, "rem": remainder}.items():
            yield form(f"{name}.{k}", truth, k, k, k)
        yield form(f"mul.hi.{k}", lambda a, b, size=size: a * b >> size, k, k, k)
        yield form(f"mad.hi.{k}", lambda a, b, c, size=size: (a * b >> size) + c, k, k, k, k)
        yield form(f"mad.lo.{k}", lambda a, b, c: a * b + c, k, k, k, k)
        yield form(f"sad.{k}", lambda a, b, c: abs(a - b) + c, k, k, k, k)
        yield f"mad.lo.{k} d{size}, a{size}, -3, 0x7fff", lambda a: a * -3 + 0x7FFF, (k,)
        if size < 64:
            wide = f"{k[0]}{2 * size}"
            yield form(f"mul.wide.{k}", operator.mul, wide, k, k)
            yield form(f"mad.wide.{k}", lambda a, b, c: a * b + c, wide, k, k, wide)
        if k[0] == "s":
            yield form(f"abs.{k}", abs, k, k)
            yield form(f"neg.{k}", operator.neg, k, k)
    for k in SIGNS:
        short = f"{k[0]}24"
        for part, by in (("lo", 0), ("hi", 16)):
            yield f"mul24.{part}.{k} d32, a32, b32", lambda a, b, by=by: a * b >> by, (short, short)
            yield f"mad24.{part}.{k} d32, a32, b32, c32", lambda a, b, c, by=by: (a * b >> by) + c, (short, short, k)
    k = "s32"
    yield form("add.sat.s32", lambda a, b: clamped(a + b, k), k, k, k)
    yield form("sub.sat.s32", lambda a, b: clamped(a - b, k), k, k, k)
    yield form("mad.hi.sat.s32", lambda a, b, c: clamped((a * b >> 32) + c, k), k, k, k, k)
    yield "mad24.hi.sat.s32 d32, a32, b32, c32", lambda a, b, c: clamped((a * b >> 16) + c, k), ("s24", "s24", k)
    with_relu = {"min.relu": lambda a, b: max(min(a, b), 0), "max.relu": lambda a, b: max(a, b, 0)}
    for name, truth in with_relu.items():
        yield form(f"{name}.s32", truth, k, k, k)

    def by_halves(truth, half, a, b):
        return packed([truth(value(a >> by, half), value(b >> by, half)) for by in (0, 16)], 16)

    for half in ("s16", "u16"):
        for name, truth in {
            "add": operator.add,
            "min": min,
            "max": max,
            **(with_relu if half == "s16" else {}),
        }.items():
            yield form(f"{name}.{half}x2", partial(by_halves, truth, half), k, k, k)

    def dot(x, y, first, a, b, c):
        steps = range(32 // width(x))
        return c + sum(value(a >> width(x) * n, x) * value(b >> 8 * (first + n), y) for n in steps)

    for x, y in itertools.product("su", repeat=2):
        yield form(f"dp4a.{x}32.{y}32", partial(dot, f"{x}8", f"{y}8", 0), k, k, k, k)
        yield form(f"dp2a.lo.{x}32.{y}32", partial(dot, f"{x}16", f"{y}8", 0), k, k, k, k)
        yield form(f"dp2a.hi.{x}32.{y}32", partial(dot, f"{x}16", f"{y}8", 2), k, k, k, k)


def carries():
    """Each chain of three words is one sum of long numbers. Its upper words are the result."""
    for k in WORDS:
        size = width(k)
        a, b, c, d, x = (f"{name}{size}" for name in "abcdx")
        unsigned = (f"u{size}",) * 3

        def chain(combine, word, a, b, c, size=size):
            return combine(packed([a, b, c], size), packed([b, c, a], size)) >> word * size

        def multiplied(word, a, b, c, size=size, k=k):
            return value(a, k) * value(b, k) % (1 << 2 * size) + packed([c, a], size) >> word * size

        def carried_in(a, b, c, size=size, k=k):
            return (value(a, k) * value(b, k) >> size) % (1 << size) + c >> size

        for name, combine in (("add", operator.add), ("sub", operator.sub)):
            first = f"{name}.cc.{k} {x}, {a}, {b}; {name}c.cc.{k} {d}, {b}, {c}"
            yield f"{name}.cc.{k} {d}, {a}, {b}", partial(chain, combine, 0), unsigned
            yield first, partial(chain, combine, 1), unsigned
            # Without .cc, the flag stays as it is.
            yield f"{first}; {name}c.{k} {x}, {a}, {a}; {name}c.{k} {d}, {c}, {a}", partial(chain, combine, 2), unsigned
        product = f"mad.lo.cc.{k} {x}, {a}, {b}, {c}; madc.hi.cc.{k} {d}, {a}, {b}, {a}"
        yield product, partial(multiplied, 1), unsigned
        yield f"{product}; addc.{k} {d}, 0, 0", partial(multiplied, 2), unsigned
        yield f"mad.hi.cc.{k} {x}, {a}, {b}, {c}; madc.lo.{k} {d}, {a}, 0, 0", carried_in, unsigned


def extracted(kind, a, b, c):
    start, length, top = b & 0xFF, c & 0xFF, width(kind) - 1
    sign = 0 if kind[0] == "u" or length == 0 else a >> min(start + length - 1, top) & 1
    return packed([a >> start + i & 1 if i < length and start + i <= top else sign for i in range(top + 1)], 1)


def inserted(size, field, whole, start, length):
    start, length = start & 0xFF, length & 0xFF
    for i in range(min(length, size - start)):
        whole = whole & ~(1 << start + i) | (field >> i & 1) << start + i
    return whole


def found_bit(size, as_shift, a):
    place = (~a if a < 0 else a).bit_length() - 1
    return size - 1 - place if as_shift and place >= 0 else place


def mask(clamps, a, b):
    start, length = (min(a, 32), min(b, 32)) if clamps else (a % 32, b % 32)
    return packed([start <= i < start + length for i in range(32)], 1)


def extended(kind, clamps, a, b):
    length = min(b, 32) if clamps else b % 32
    return value(a, f"{kind[0]}{length}") if length else 0


def nth_set_bit(bits, base, offset):
    base, offset = base % 32, offset % 16 - 8
    places = range(base, 32) if offset > 0 else range(base, -1, -1) if offset else [base]
    return [*(at for at in places if bits >> at & 1), *[-1] * 8][max(abs(offset) - 1, 0)]


PERMUTATIONS = {
    "f4e": ("3210", "4321", "5432", "6543"),
    "b4e": ("5670", "6701", "7012", "0123"),
    "rc8": ("0000", "1111", "2222", "3333"),
    "ecl": ("3210", "3211", "3222", "3333"),
    "ecr": ("0000", "1110", "2210", "3210"),
    "rc16": ("1010", "3232", "1010", "3232"),
}


def permuted(mode, a, b, c):
    source = (b << 32 | a).to_bytes(8, "little")
    chosen = [int(digit, 16) for digit in reversed(PERMUTATIONS[mode][c % 4] if mode else f"{c & 0xFFFF:04x}")]
    return packed([-(source[n - 8] >> 7) if n >= 8 else source[n] for n in chosen], 8)


def bit_operations():
    u = "u32"
    for k in ("b16", "b32", "b64"):
        size = width(k)
        for name, truth in LOGIC.items():
            yield form(f"{name}.{k}", truth, k, k, k)
        yield form(f"not.{k}", operator.invert, k, k)
        yield form(f"cnot.{k}", operator.not_, k, k)
        yield form(f"shl.{k}", lambda a, b: a << min(b, 64), k, k, u)
        for by in (0, size - 1, size, 200):
            yield f"shl.{k} d{size}, a{size}, {by}", lambda a, by=by: a << by, (k,)
            yield f"shr.s{size} d{size}, a{size}, {by}", lambda a, by=by: a >> by, (f"s{size}",)
        for kind in (k, f"u{size}", f"s{size}"):
            yield form(f"shr.{kind}", operator.rshift, k, kind, u)
        if size > 16:
            yield form(f"popc.{k}", int.bit_count, u, k)
            yield form(f"clz.{k}", lambda a, size=size: size - a.bit_length(), u, k)
            yield form(f"brev.{k}", lambda a, size=size: int(f"{a:0{size}b}"[::-1], 2), k, k)
            text = f"not.{k} x{size}, a{size}; bfi.{k} d{size}, x{size}, a{size}, b32, c32"
            yield text, lambda a, b, c, size=size: inserted(size, ~a, a, b, c), (k, u, u)
    for k in WORDS:
        yield form(f"bfe.{k}", partial(extracted, k), k, k, u, u)
        yield form(f"bfind.{k}", partial(found_bit, width(k), False), u, k)
        yield form(f"bfind.shiftamt.{k}", partial(found_bit, width(k), True), u, k)
    for mode, limit in (("clamp", lambda by: min(by, 32)), ("wrap", lambda by: by % 32)):
        yield form(f"shf.l.{mode}.b32", lambda a, b, c, limit=limit: b << limit(c) | a >> 32 - limit(c), u, u, u, u)
        yield form(f"shf.r.{mode}.b32", lambda a, b, c, limit=limit: b << 32 - limit(c) | a >> limit(c), u, u, u, u)
        yield form(f"bmsk.{mode}.b32", partial(mask, mode == "clamp"), u, u, u)
        for k in SIGNS:
            yield form(f"szext.{mode}.{k}", partial(extended, k, mode == "clamp"), k, k, u)
    text = "and.b32 x32, b32, 31; and.b32 y32, c32, 15; sub.s32 y32, y32, 8; fns.b32 d32, a32, x32, y32"
    yield text, nth_set_bit, (u, u, u)
    for mode in ("", *PERMUTATIONS):
        yield form(f"prmt.b32.{mode}".rstrip("."), partial(permuted, mode), u, u, u, u)
    for truth in (
        *(lambda a, b, c: 0, lambda a, b, c: -1, lambda a, b, c: a & b & ~c, lambda a, b, c: (a & b | c) ^ a),
        *(lambda a, b, c: ~a | b & c, lambda a, b, c: a ^ b ^ c, lambda a, b, c: a & ~b | ~a & c),
    ):
        table = truth(0xF0, 0xCC, 0xAA) & 0xFF
        yield f"lop3.b32 d32, a32, b32, c32, {table}", truth, (u, u, u)
    for name in ("and", "or"):
        text = f"lop3.{name}.b32 x32|q, a32, b32, c32, 0xC0, p; selp.b32 d32, x32, 7, q"
        yield text, lambda a, b, c, name=name: a & b if LOGIC[name](a & b != 0, c & 1) else 7, (u, u, u)


def comparisons():
    both = "selp.b32 x32, 1, 0, q; selp.b32 y32, 2, 0, r; or.b32 d32, x32, y32"

    def combined(test, logic, a, b, c):
        return logic(test(a, b), not c & 1) | logic(not test(a, b), not c & 1) << 1

    for k in (*NUMBERS, "b16", "b32", "b64"):
        size = width(k)
        tests = {"s": TESTS, "u": TESTS | UNSIGNED_TESTS, "b": {"eq": operator.eq, "ne": operator.ne}}[k[0]]
        sources = f"a{size}, b{size}"
        for (name, test), (word, logic) in zip(tests.items(), itertools.cycle(LOGIC.items())):
            yield f"setp.{name}.{k} q|r, {sources}; {both}", lambda a, b, test=test: 2 - test(a, b), (k, k)
            yield f"setp.{name}.{word}.{k} q|r, {sources}, !p; {both}", partial(combined, test, logic), (k, k, k)
        for result, true in {"u32": -1, "s32": -1, "f32": 0x3F800000, "f16": 0x3C00}.items():
            yield form(f"set.ne.{result}.{k}", lambda a, b, true=true: true * (a != b), result, k, k)
        yield f"set.eq.xor.u32.{k} d32, {sources}, p", lambda a, b, c: -((a == b) ^ c & 1), (k, k, k)
        yield f"selp.{k} d{size}, {sources}, p", lambda a, b, c: a if c & 1 else b, (k, k, k)
        yield form(f"slct.{k}.s32", lambda a, b, c: a if c >= 0 else b, k, k, k, "s32")
    for word, logic in LOGIC.items():
        text = f"setp.lt.s32 q, a32, 0; {word}.pred r, q, p; not.pred q, r; mov.pred r, q; selp.b32 d32, 0, 1, r"
        yield text, lambda a, b, c, logic=logic: logic(a < 0, c & 1), ("s32",) * 3
    # The result may be a source too.
    text = f"mov.pred q, p; setp.lt.and.s32 q|r, a32, b32, !q; {both}"
    yield text, partial(combined, operator.lt, operator.and_), ("s32",) * 3
    yield "mov.b32 d32, a32; @!p mov.b32 d32, b32", lambda a, b, c: a if c & 1 else b, ("u32",) * 3


def conversions():
    kinds = ("s8", "u8", *NUMBERS)
    for to, k in itertools.product(kinds, repeat=2):
        # A register that is wider than the type is cut when read, and extended when written.
        yield f"cvt.{to}.{k} d64, a64", partial(value, kind=to), (k,)
        yield f"cvt.{to}.{k} d{max(width(to), 16)}, a{max(width(k), 16)}", partial(value, kind=to), (k,)
        if any(clamped(end, to) != end for end in (clamped(-(2**64), k), clamped(2**64, k))):
            yield f"cvt.sat.{to}.{k} d64, a{max(width(k), 32)}", partial(clamped, kind=to), (k,)

    def pack(to, a, b, c=0):
        return packed([clamped(b, to), clamped(a, to)], width(to)) | c << 2 * width(to)

    s = "s32"
    for to in (f"{sign}{size}" for sign in "su" for size in (2, 4, 8)):
        yield form(f"cvt.pack.sat.{to}.s32.b32", partial(pack, to), s, s, s, s)
    for to in ("s16", "u16"):
        yield form(f"cvt.pack.sat.{to}.s32", partial(pack, to), s, s, s)
    for text, truth in {
        "mov.b32 d32, {a16, b16}": lambda a, b, c: packed([a, b], 16),
        "mov.b32 d32, {0, b16}": lambda a, b, c: b << 16,
        "mov.b64 d64, {a32, b32}": lambda a, b, c: packed([a, b], 32),
        "mov.b64 d64, {a16, b16, c16, a16}": lambda a, b, c: packed([a, b, c, a], 16),
        "mov.b32 {x16, d16}, a32": lambda a, b, c: a >> 16,
        "mov.b64 {d32, _}, a64": lambda a, b, c: a,
        "mov.b64 {_, x16, d16, y16}, a64": lambda a, b, c: a >> 32,
        "mov.b16 {x8, y8}, a16; mov.b32 d32, {y8, x8, x8, y8}": lambda a, b, c: packed([a >> 8, a, a, a >> 8], 8),
        ".reg .b128 w; mov.b128 w, {a64, b64}; mov.b128 {x64, d64}, w": lambda a, b, c: b,
        ".reg .v2 .b32 v; mov.v2.b32 v, {a32, b32}; mov.b64 d64, v": lambda a, b, c: packed([a, b], 32),
    }.items():
        yield text, truth, ("u64",) * 3


VIDEO = {"vadd": operator.add, "vsub": operator.sub, "vabsdiff": lambda a, b: abs(a - b), "vmin": min, "vmax": max}


def simd(truth, count, signs, ending, selectors, a, b, c):
    size, (kept, first, second) = 32 // count, selectors
    parts = [whole >> size * n for whole in (a, b) for n in range(count)]
    results = [
        truth(value(parts[int(x)], f"{signs[1]}{size}"), value(parts[int(y)], f"{signs[2]}{size}"))
        for x, y in zip(reversed(first), reversed(second), strict=True)
    ]
    if ending == ".add":
        return c + sum(results[int(n)] for n in kept)
    results = [clamped(one, f"{signs[0]}{size}") if ending else one for one in results]
    return packed([one if str(n) in kept else c >> size * n for n, one in enumerate(results)], size)


def simd_video():
    rng = np.random.default_rng(2)
    truths = {**VIDEO, "vavrg": lambda a, b: a + b + 1 >> 1 if a + b >= 0 else a + b >> 1, **TESTS}
    all_signs = itertools.cycle(("sss", "uuu", "sus", "usu", "uss", "suu", "ssu"))
    for (name, truth), count, ending, selects in itertools.product(
        truths.items(), (2, 4), ("", ".sat", ".add"), (0, 1)
    ):
        if name in TESTS and ending == ".sat":
            continue
        signs, letter = next(all_signs), "h" if count == 2 else "b"
        selectors = ("10", "10", "32") if count == 2 else ("3210", "3210", "7654")
        if selects:
            kept = sorted(rng.choice(count, rng.integers(1, count), replace=False), reverse=True)
            selectors = ["".join(map(str, digits)) for digits in (kept, *rng.integers(0, 2 * count, (2, count)))]
        d, a, b = (f".{letter}{digits}" * selects for digits in selectors)
        types = [f"{sign}32" for sign in signs]
        words = [f"vset{count}", *types[1:], name] if name in TESTS else [f"{name}{count}", *types]
        text = f"{'.'.join(words)}{ending} d32{d}, a32{a}, b32{b}, c32"
        yield text, partial(simd, truth, count, signs, ending, selectors), ("u32",) * 3


PARTS = {"": (32, 0), ".h0": (16, 0), ".h1": (16, 16), **{f".b{n}": (8, 8 * n) for n in range(4)}}


def scalar(truth, signs, saturates, second, selectors, a, b, c):
    (size, at), *sources = (PARTS[selector] for selector in selectors)
    x, y = (value(whole >> by, f"{sign}{n}") for whole, sign, (n, by) in zip((a, b), signs[1:], sources, strict=True))
    result = clamped(truth(x, y), f"{signs[0]}{size}") if saturates else truth(x, y)
    if second:
        return VIDEO[f"v{second[1:]}"](result, value(c, f"{signs[0]}32"))
    return c & ~((1 << size) - 1 << at) | result % (1 << size) << at


def scalar_video():
    rng = np.random.default_rng(3)
    truths = {**VIDEO, **TESTS, "vshl.wrap": lambda a, b: a << b % 32, "vshl.clamp": lambda a, b: a << min(b, 32)}
    truths |= {"vshr.wrap": lambda a, b: a >> b % 32, "vshr.clamp": lambda a, b: a >> min(b, 32)}
    for (name, truth), second in itertools.product(truths.items(), ("", "merge", ".add", ".min", ".max")):
        signs, selectors = rng.choice(["s", "u"], 3).tolist(), ["", *rng.choice(["", "", *PARTS], 2).tolist()]
        saturates = name not in TESTS and (second in (".min", ".max") or rng.random() < 0.5)
        if second == "merge":
            selectors[0] = str(rng.choice(list(PARTS)[1:]))
        stem, _, mode = name.partition(".")
        signs = ["u" if name in TESTS else signs[0], signs[1], "u" if mode else signs[2]]
        types = [f"{sign}32" for sign in signs]
        words = ["vset", *types[1:], name] if name in TESTS else [stem, *types, "sat" * saturates, mode]
        after = second.removeprefix("merge")
        d, a, b = selectors
        text = f"{'.'.join(filter(None, words))}{after} d32{d}, a32{a}, b32{b}{', c32' if second else ''}"
        yield text, partial(scalar, truth, signs, saturates, after, selectors), ("u32",) * 3


FAMILIES = (arithmetic, carries, bit_operations, comparisons, conversions, simd_video, scalar_video)


def mistakes(gpu, forms, rows):
    results, found = executed(gpu, [text for text, _, _ in forms], rows), []
    columns = {}
    for text, truth, kinds in forms:
        for place in set(enumerate(kinds)) - set(columns):
            columns[place] = [value(bits, place[1]) for bits in rows[:, place[0]].tolist()]
        modulus = 1 << int(re.search(r"\bd(\d+)", text)[1])
        answers = zip(map(truth, *(columns[place] for place in enumerate(kinds))), results[text].tolist(), strict=True)
        # None stands for what the manual leaves open.
        wanted = [got if answer is None else answer % modulus for answer, got in answers]
        found += differences(text, rows, results[text], np.array(wanted, np.uint64))
    return found


@pytest.mark.parametrize("count", [240, pytest.param(10_000, marks=pytest.mark.soak)])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_instruction_gives_what_the_manual_says(hopper, family, count):
    assert mistakes(hopper, list(family()), operands(count)) == []


@pytest.mark.soak
def test_instructions_with_one_short_source_are_right_for_every_input(hopper):
    forms = [one for family in FAMILIES for one in family() if len(one[2]) == 1 and width(one[2][0]) <= 16]
    assert mistakes(hopper, forms, np.arange(2**16, dtype=np.uint64).repeat(3).reshape(-1, 3)) == []
