"""Branches and calls. A function gets a pointer to the bytes of each result, and then of each argument."""

from __future__ import annotations

from kernelwright.devices.virtual_gpu.ptx.operation import Operation, Translator
from kernelwright.devices.virtual_gpu.ptx.symbols import Parameter, Register, Target
from kernelwright.devices.virtual_gpu.ptx.syntax import RETURN_MARK, U32, U64, Function, Group, Name, Operand

_SYSTEM_CALLS = {
    "vprintf": ((4, 8, 8), "*(s32 *)passed[0] = print(t, *(u64 *)passed[1], *(u64 *)passed[2], {site});"),
    "malloc": ((8, 8), "*(u64 *)passed[0] = allocate_on_heap(t, *(u64 *)passed[1]);"),
    "free": ((8,), "free_on_heap(t, *(u64 *)passed[0], {site});"),
    "__assertfail": (
        (8, 8, 4, 8, 8),
        "fail_assertion(t, *(u64 *)passed[0], *(u64 *)passed[1], *(u32 *)passed[2], {site});",
    ),
}
"""With the size of each result and argument."""


def _target(op: Operation, operand: Operand) -> Target:
    if isinstance(operand, Name) and isinstance(target := op.symbol(operand.text), Target):
        return target
    raise op.malformed("needs a label.")


def _branch(op: Operation) -> str:
    op.drop("uni")
    return f"goto {_target(op, op.operands(1)[0]).cpp};"


def _branch_by_index(op: Operation) -> str:
    op.need("idx")
    op.drop("uni")
    index, listed = op.operands(2)
    names = enumerate(_target(op, listed).label.targets or ())
    cases = "".join(f"case {n}: goto {_target(op, Name(name)).cpp}; " for n, name in names)
    return f"switch ({op.read(index, U32)}) {{ {cases}default: jump_astray(t, {op.site}); }}"


def _leave(op: Operation) -> str:
    op.drop("uni")
    op.operands(0)
    return "goto done;" if op.name == "ret" else "t.has_returned = t.has_exited = true; goto done;"


def _sizes(function: Function) -> tuple[int, ...]:
    return tuple(one.size for one in (*function.results, *function.parameters))


def _call(op: Operation) -> str:
    op.drop("uni")
    given = list(op.operands(1, 3))
    results = first.items if isinstance(first := given[0], Group) and given.pop(0) else ()
    if not given or not isinstance(callee := given[0], Name):
        raise op.malformed("names no function.")
    arguments = given[1].items if len(given) > 1 and isinstance(given[1], Group) else ()
    passed = [op.symbol(one.text) if isinstance(one, Name) else None for one in (*results, *arguments)]
    pointers, sizes = [], []
    for one in passed:
        if not isinstance(one, Parameter | Register):
            raise op.unsupported(f"{op.instruction.opcode} with an argument that is no parameter")
        pointers.append(f"(char *){one.bytes}" if isinstance(one, Parameter) else f"(char *)&{one.cpp}")
        sizes.append(one.size if isinstance(one, Parameter) else one.type.size)
    return f"{{ char *passed[] = {{{', '.join([*pointers, 'nullptr'])}}}; {_dispatch(op, callee, tuple(sizes))} }}"


def _dispatch(op: Operation, callee: Name, sizes: tuple[int, ...]) -> str:
    image = op.frame.image

    def call(function: Function) -> str:
        op.frame.uses.functions[function.name] = None
        return f"{image.function_name(function.name)}(t, passed); if (t.has_exited) goto done;"

    if (function := image.module.functions.get(callee.text)) is None:
        fitting = [
            one for one in image.module.functions.values() if one.body and not one.is_kernel and _sizes(one) == sizes
        ]
        cases = "".join(f"case {image.function_address(one.name)}: {call(one)} break; " for one in fitting)
        return f"switch ({op.read(callee, U64)}) {{ {cases}default: jump_astray(t, {op.site}); }}"
    if function.is_kernel or _sizes(function) != sizes:
        raise op.malformed(f"does not fit the declaration of {callee.text}.")
    if function.body:
        return call(function)
    wanted, code = _SYSTEM_CALLS.get(function.name, (None, ""))
    if wanted != sizes:
        raise op.unsupported(function.name)
    return code.format(site=op.site)


def _ignore(op: Operation) -> str:
    """It speaks to a profiler, or lets a later launch begin early."""
    op.drop("mask", "launch_dependents", "wait")
    return ""


TRANSLATORS: dict[str, Translator] = {
    **dict.fromkeys(("ret", "exit"), _leave),
    **dict.fromkeys(("trap", "brkpt"), lambda op: f"trap(t, {op.site});"),
    **dict.fromkeys(("pmevent", "griddepcontrol"), _ignore),
    "bra": _branch,
    "brx": _branch_by_index,
    "call": _call,
    RETURN_MARK: lambda op: "t.has_returned = true;",
}
