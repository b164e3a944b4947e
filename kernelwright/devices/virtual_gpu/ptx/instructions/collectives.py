"""Barriers, shuffles, votes, matches and reductions."""

from __future__ import annotations

from kernelwright.devices.virtual_gpu.ptx.instructions.memory import REDUCTIONS
from kernelwright.devices.virtual_gpu.ptx.operation import Operation, Translator
from kernelwright.devices.virtual_gpu.ptx.syntax import PRED, U32

_SHUFFLES = {"up": "UP", "down": "DOWN", "bfly": "BUTTERFLY", "idx": "INDEXED"}
_VOTES = {
    "all": "got.yes == got.voters",
    "any": "got.yes",
    "uni": "!got.yes || got.yes == got.voters",
    "ballot": "got.yes",
}
_BLOCK_VOTES = {"popc": "got.yes", "and": _VOTES["all"], "or": _VOTES["any"]}


def _barrier(op: Operation) -> str:
    if op.take("warp"):
        op.need("sync")
        return f"synchronise_warp(t, {op.read(op.operands(1)[0], U32)}, {op.site});"
    if "cluster" in op.modifiers:
        raise op.unsupported()
    op.drop("cta", "aligned")
    step, vote, after = op.need("sync", "arrive", "red"), "false", ""
    if step == "red":
        outcome, kind = _BLOCK_VOTES[op.need(*_BLOCK_VOTES)], op.type(("u32", "pred"))
        target, number, *count, voted = op.operands(3, 1)
        vote, after = op.read(voted, PRED), op.write(target, kind, outcome)
    else:
        number, *count = op.operands(2) if step == "arrive" else op.operands(1, 1)
    # CUDA wants all threads at one __syncthreads(). PTX lets the warps of a block meet from different places.
    one_place = not count and op.instruction.location is not None and not op.instruction.is_inline_assembly
    arguments = [
        op.read(number, U32),
        op.read(count[0], U32) if count else 0,
        int(step != "arrive"),
        vote,
        int(one_place),
    ]
    return f"{{ Votes got = barrier(t, {', '.join(map(str, arguments))}, {op.site}); {after} }}"


def _shuffle(op: Operation) -> str:
    op.need("sync")
    op.type(("b32",))
    how, (target, *sources) = _SHUFFLES[op.need(*_SHUFFLES)], op.operands(5)
    (value, in_range), arguments = op.both(target), ", ".join(op.read(source, U32) for source in sources)
    writes = op.write(value, U32, "got.value") + op.write(in_range, PRED, "got.is_in_range")
    return f"{{ Shuffled got = shuffle(t, {how}, {arguments}, {op.site}); {writes} }}"


def _vote(op: Operation) -> str:
    op.need("sync")
    outcome, kind, (target, vote, mask) = _VOTES[op.need(*_VOTES)], op.type(("pred", "b32")), op.operands(3)
    call = f"ballot(t, {op.read(vote, PRED)}, {op.read(mask, U32)}, {op.site})"
    return f"{{ Votes got = {call}; {op.write(target, kind, outcome)} }}"


def _match(op: Operation) -> str:
    op.need("sync")
    kind, (target, value, mask) = op.type(("b32", "b64")), op.operands(3)
    lanes, all_agree = op.both(target)
    found = "got.yes" if op.need("any", "all") == "any" else f"{_VOTES['all']} ? got.yes : 0"
    call = f"match(t, {op.read(value, kind)}, {op.read(mask, U32)}, {op.site})"
    return f"{{ Votes got = {call}; {op.write(lanes, U32, found)} {op.write(all_agree, PRED, _VOTES['all'])} }}"


def _reduce(op: Operation) -> str:
    op.need("sync")
    how, kind = REDUCTIONS[op.need(*REDUCTIONS)], op.type(("u32", "s32", "b32"))
    return op.compute(kind, f"reduce(t, {how}, {{0}}, {{1}}, {op.site})", kind, U32)


def _active_lanes(op: Operation) -> str:
    return op.compute(op.type(("b32",)), f"active_lanes(t, {op.site})")


def _elect(op: Operation) -> str:
    op.need("sync")
    target, mask = op.operands(2)
    lane, is_elected = op.both(target)
    writes = op.write(lane, U32, "leader") + op.write(is_elected, PRED, "leader == t.rank % 32")
    return f"{{ u32 leader = __builtin_ctz(synchronise_warp(t, {op.read(mask, U32)}, {op.site})); {writes} }}"


TRANSLATORS: dict[str, Translator] = {
    **dict.fromkeys(("bar", "barrier"), _barrier),
    "shfl": _shuffle,
    "vote": _vote,
    "match": _match,
    "redux": _reduce,
    "activemask": _active_lanes,
    "elect": _elect,
}
