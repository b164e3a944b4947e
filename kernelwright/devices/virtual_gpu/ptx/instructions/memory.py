"""Loads, stores, atomics, fences, and addresses."""

from __future__ import annotations

from kernelwright.devices.virtual_gpu.ptx.instructions.floats import format_of
from kernelwright.devices.virtual_gpu.ptx.operation import SCOPES, SINK, Operation, Translator, generic
from kernelwright.devices.virtual_gpu.ptx.symbols import Parameter, converted, from_bits
from kernelwright.devices.virtual_gpu.ptx.syntax import PRED, TYPES, U32, U64, Address, Name, Operand, Type

_STORED = [name for name, kind in TYPES.items() if kind.kind != "p"]
_CACHING = ("ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc", "weak", "mmio")
_ORDERING = ("acquire", "release", "acq_rel")
REDUCTIONS = {"add": "SUM", "min": "LEAST", "max": "GREATEST", "and": "AND", "or": "OR", "xor": "XOR"}
_COMBINATIONS = REDUCTIONS | {"exch": "EXCHANGE", "cas": "COMPARE_AND_SWAP", "inc": "INCREMENT", "dec": "DECREMENT"}
_MAX_ACCESS_BYTES, _MAX_PARAMETER_BYTES = 16, 32764


def without_policy(op: Operation, count: int, optional: int = 0) -> list[Operand]:
    """Its operands, less the last one where that only tells the cache what to keep."""
    if op.take("L2::cache_hint"):
        return op.operands(count + 1, optional)[:-1]
    return op.operands(count, optional)


def _shape(op: Operation) -> tuple[Type, int]:
    kind, count = op.type(_STORED), int(op.take("v2", "v4", "v8")[1:] or 1)
    if kind.size * count > _MAX_ACCESS_BYTES:
        raise op.unsupported()
    return kind, count


def _reach(op: Operation, operand: Operand, size: int) -> str:
    """A pointer to the host's bytes."""
    space, stores = op.space(), op.name == "st"
    if space == "param":
        if isinstance(operand, Address) and isinstance(named := op.symbol(operand.base or ""), Parameter):
            if not 0 <= operand.offset <= named.size - size or (stores and named.address):
                raise op.malformed(f"reaches outside {operand.base}, or writes to a kernel's parameter.")
            return f"({named.bytes} + {operand.offset})"
        space = "const" if op.frame.function.is_kernel else "local"
    if stores and space == "const":
        raise op.malformed("writes to constant memory.")
    name = "CONSTANT" if space == "const" else space.upper()
    return f"to_{'store' if stores else 'load'}<{name}>(t, {op.address(operand, space)}, {size}, {op.site})"


def _load(op: Operation) -> str:
    (target, source), (kind, count) = without_policy(op, 2), _shape(op)
    acquires = op.take("acquire")
    # A load that passes the first cache may be one turn of a wait for another thread.
    polls = op.take("volatile", "relaxed", "cg", "cv") or acquires
    op.drop(*_CACHING, *SCOPES)
    shares_with_blocks = not any(word.startswith(("shared", "local", "const", "param")) for word in op.modifiers)
    polled = f", {op.address(source, 'generic')}" if polls and shares_with_blocks else ""
    writes = [op.write(one, kind, f"at[{n}]", may_be_wider=True) for n, one in enumerate(op.lanes(target, count))]
    load = f"{{ auto at = (const {kind.cpp} *){_reach(op, source, kind.size * count)}; {' '.join(writes)} }}"
    return f"{f'before_poll(t{polled}); ' if polls else ''}{load}{' fence(t);' if acquires else ''}"


def _store(op: Operation) -> str:
    (target, source), (kind, count) = without_policy(op, 2), _shape(op)
    before = "fence(t); " if op.take("release") else ""
    op.drop(*_CACHING, *SCOPES, "volatile", "relaxed")
    lanes = enumerate(op.lanes(source, count))
    writes = [f"at[{n}] = {op.read(one, kind, may_be_wider=True)};" for n, one in lanes if one != SINK]
    return f"{before}{{ auto at = ({kind.cpp} *){_reach(op, target, kind.size * count)}; {' '.join(writes)} }}"


def _atomic(op: Operation) -> str:
    combination, space, (kind, count) = _COMBINATIONS[op.need(*_COMBINATIONS)], op.space(), _shape(op)
    is_float, gives = kind.kind == "f", op.name == "atom"
    if space not in ("generic", "global", "shared") or kind.size == 1:
        raise op.unsupported()
    if is_float and combination not in ("SUM", "LEAST", "GREATEST"):
        raise op.unsupported()
    given = without_policy(op, 2 + gives + (combination == "COMPARE_AND_SWAP"))
    place, *sources = given[gives:]
    fence = "fence(t);" if op.take(*_ORDERING) else ""
    op.drop("relaxed", "noftz", *SCOPES)
    bits = TYPES[f"b{kind.bits}"]
    layout = format_of(kind) if is_float else "F32"
    how = f"{{{combination}, {kind.size}, {int(kind.kind == 's')}, {int(is_float)}, {layout}}}"
    values = [[converted(op.read(one, kind), kind, bits) for one in op.lanes(source, count)] for source in sources]
    olds = [
        f"u128(atomic(t, {space.upper()}, at + {n * kind.size}, {how}, {values[0][n]}, {values[-1][n]}, {op.site}))"
        for n in range(count)
    ]
    # Each element of a vector is atomic by itself, but the whole must be aligned.
    whole = f"to_load<{space.upper()}>(t, at, {kind.size * count}, {op.site});" if count > 1 else ""
    targets = op.lanes(given[0], count) if gives and given[0] != SINK else []
    writes = " ".join(op.write(one, kind, from_bits(f"old[{n}]", kind)) for n, one in enumerate(targets))
    update = f"u64 at = {op.address(place, space)}; {whole} u128 old[] = {{{', '.join(olds)}}}; {writes}"
    return f"{fence} {{ {update} }} {fence}"


def _fence(op: Operation) -> str:
    op.operands(0)
    op.drop("gl", "sc", "proxy", "alias", "async", "global", "shared::cta", "mbarrier_init", *SCOPES, *_ORDERING)
    return "fence(t);"


def _convert_address(op: Operation) -> str:
    to_space, space, kind = op.take("to"), op.space(), op.type(("u64",))
    if to_space:
        return op.compute(kind, f"{{0}} - {generic(space, '0')}", kind)
    return op.compute(kind, generic(space, "{0}"), kind)


def _is_in_space(op: Operation) -> str:
    tests = {space: f"{{0}} >> 32 == GENERIC_{space.upper()} >> 32" for space in ("shared", "local")}
    constants = [one for one in op.frame.image.module.variables.values() if one.space == "const"]
    tests["const"] = " || ".join(f"{{0}} - {op.read(Name(one.name), U64)} < {one.size}" for one in constants) or "false"
    # A kernel's parameters count as global too.
    tests["global"] = f"!({' || '.join(tests.values())})"
    tests["param"] = f"{{0}} - t.block->parameters_address < {_MAX_PARAMETER_BYTES}"
    if (space := op.space()) not in tests:
        raise op.unsupported()
    return op.compute(PRED, tests[space], U64)


def _hint(op: Operation) -> str:
    """Says what the caches should do."""
    op.modifiers.clear()
    return op.write(op.operands(1, 4)[0], U64, "0") if op.name == "createpolicy" else ""


def _stack(op: Operation) -> str:
    kind = op.type(("u32", "u64"))
    if op.name == "stacksave":
        return op.compute(kind, "t.local_bytes")
    if op.name == "stackrestore":
        saved = op.read(op.operands(1)[0], kind)
        return f"if ({saved} < t.local_bytes) t.local_bytes = {saved};"
    target, size, *aligned = op.operands(2, 1)
    alignment = op.number(aligned[0], [2**n for n in range(16)]) if aligned else 8
    return op.write(target, kind, f"push_local(t, {op.read(size, kind)}, {alignment}, {op.site})")


def _sleep(op: Operation) -> str:
    op.type(("u32",))
    op.read(op.operands(1)[0], U32)
    return "before_poll(t);"


TRANSLATORS: dict[str, Translator] = {
    **dict.fromkeys(("ld", "ldu"), _load),
    **dict.fromkeys(("atom", "red"), _atomic),
    **dict.fromkeys(("membar", "fence"), _fence),
    **dict.fromkeys(("prefetch", "prefetchu", "applypriority", "discard", "createpolicy"), _hint),
    **dict.fromkeys(("alloca", "stacksave", "stackrestore"), _stack),
    "st": _store,
    "cvta": _convert_address,
    "isspacep": _is_in_space,
    "nanosleep": _sleep,
}
