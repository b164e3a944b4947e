"""cp.async and mbarrier."""

from __future__ import annotations

from kernelwright.devices.virtual_gpu.ptx.instructions.memory import without_policy
from kernelwright.devices.virtual_gpu.ptx.operation import SCOPES, Operation, Translator
from kernelwright.devices.virtual_gpu.ptx.symbols import Register
from kernelwright.devices.virtual_gpu.ptx.syntax import PRED, U32, U64, Name, Operand


def _copy(op: Operation) -> str:
    op.need("async")
    step = op.need("ca", "cg", "commit_group", "wait_group", "wait_all", "mbarrier")
    if "bulk" in op.modifiers:
        raise op.unsupported()
    if step == "wait_group":
        return f"await_copies(t, {op.number(op.operands(1)[0], range(2**16))});"
    if step in ("commit_group", "wait_all"):
        op.operands(0)
        return "commit_copies(t);" + (" await_copies(t, 0);" if step == "wait_all" else "")
    if step == "mbarrier":
        op.need("arrive")
        op.type(("b64",))
        return f"arrive_after_copies(t, {_barrier(op, op.operands(1)[0])}, {int(not op.take('noinc'))}, {op.site});"
    if (op.space(), op.space()) != ("shared", "global"):
        raise op.unsupported()
    target, source, given_size, *limit = without_policy(op, 3, 1)
    op.drop()
    size = op.number(given_size, (16,) if step == "cg" else (4, 8, 16))
    copied = _bytes_copied(op, limit[0], size) if limit else size
    return (
        f"start_copy(t, {op.address(target, 'shared')}, {op.address(source, 'global')}, {size}, {copied}, {op.site});"
    )


def _bytes_copied(op: Operation, limit: Operand, size: int) -> str:
    """The rest are zeros. A predicate says to copy none."""
    register = op.symbol(limit.text) if isinstance(limit, Name) else None
    if isinstance(register, Register) and register.type == PRED:
        return f"{op.read(limit, PRED)} ? 0 : {size}"
    return op.read(limit, U32)


def _barrier(op: Operation, operand: Operand) -> str:
    """The lower half of a generic address of shared memory is its shared address."""
    return f"u32({op.address(operand, op.space())})"


def _mbarrier(op: Operation) -> str:
    arrival = op.take("arrive", "arrive_drop")
    step = arrival or op.need("init", "inval", "expect_tx", "complete_tx", "test_wait", "try_wait", "pending_count")
    op.type(("b64",))
    op.drop("release", "acquire", "relaxed", "noComplete", *SCOPES)
    if step == "pending_count":
        return op.compute(U32, "mbarrier_pending({0})", U64)
    if step == "inval":
        return f"mbarrier_invalidate(t, {_barrier(op, op.operands(1)[0])}, {op.site});"
    if step.endswith("_wait"):
        target, place, phase, *_ = op.operands(3, 1)
        parity = op.read(phase, U32) if op.take("parity") else f"mbarrier_parity({op.read(phase, U64)})"
        return op.write(target, PRED, f"mbarrier_has_passed(t, {_barrier(op, place)}, {parity}, {op.site})")
    if not arrival:
        place, amount = op.operands(2)
        function, sign = "init" if step == "init" else "expect", "-" if step == "complete_tx" else ""
        return f"mbarrier_{function}(t, {_barrier(op, place)}, {sign}{op.read(amount, U32)}, {op.site});"
    target, place, *given = op.operands(2, 1)
    barrier, count, before = _barrier(op, place), op.read(given[0], U32) if given else "1", ""
    if op.take("expect_tx"):
        before, count = f"mbarrier_expect(t, {barrier}, {count}, {op.site}); ", "1"
    return before + op.write(target, U64, f"mbarrier_arrive(t, {barrier}, {count}, {int(step != 'arrive')}, {op.site})")


TRANSLATORS: dict[str, Translator] = {"cp": _copy, "mbarrier": _mbarrier}
