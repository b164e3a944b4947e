"""A block size that the source states under a name of its own, and not as `block_size_x`."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterator

from kernelwright.kernel.expressions import constant_value
from kernelwright.kernel.geometry import AXES, DEFAULT_BLOCK
from kernelwright.kernel.macros import read_macros, words_in
from kernelwright.kernel.outline import entry_pieces, reachable_code
from kernelwright.kernel.source import without_comments

_BLOCK_NAME = re.compile(
    r"(?:\w+_)?(?:(?:(?:THREAD_?)?BLOCK|BLK|CTA|WG|(?:WORK_?)?GROUP|LOCAL(?:_WORK)?)_?(?:SIZE|SZ|DIM|THREADS)"
    r"|(?:N|NUM)?_?THREADS(?:_?PER_?BLOCK)?|TPB|LWS|WGS|BLOCK|WG)(?:_?([XYZ]))?",
    re.IGNORECASE,
)
_OPENCL = {"get_group_id": "blockIdx", "get_local_id": "threadIdx", "get_local_size": "blockDim"}
_REQUIRED = re.compile(r"\breqd_work_group_size\s*\(((?:[^()]|\([^()]*\))*)\)")
_GRID_MACRO = re.compile(r"grid_(?:div|size)_[xyz]")
_DEFAULT_THREADS = DEFAULT_BLOCK["block_size_x"]


@functools.lru_cache(maxsize=32)
def implied_block(text: str, entry: str, flagged: tuple[str, ...] = ()) -> dict[str, str]:
    """By launch macro, the text that stands for it. Empty unless the kernel can be right with no other block.

    `flagged` names the macros that the compiler's flags define.
    """
    macros, words = read_macros(text), _words(text, flagged)
    if words & DEFAULT_BLOCK.keys():
        return {}
    required = {found for piece in entry_pieces(text, entry) for found in _REQUIRED.findall(piece.head)}
    if len(required) == 1 and len(sizes := required.pop().split(",")) == len(AXES):
        names = words_in(" ".join(sizes))
        is_known = all(name in macros.by_name or name in flagged for name in names)
        return dict(zip(DEFAULT_BLOCK, sizes, strict=True)) if is_known else {}
    if any(map(_GRID_MACRO.fullmatch, words)):
        return {}
    code, block = _in_cudas_words(reachable_code(text, entry)), {}
    for axis in AXES:
        if not (strides := set(_strides(code, axis))):
            continue
        name = strides.pop()
        bodies = [definition.body for definition in macros.by_name.get(name, ())]
        is_number = (bodies or name in flagged) and all(constant_value(body) for body in bodies)
        if strides or not is_number or _may_be_a_tile(code, name, axis):
            return {}
        block[f"block_size_{axis}"] = name
    # Any other 256 may be the kernel counting on the default block.
    own = sum(d.body.count(str(_DEFAULT_THREADS)) for name in set(block.values()) for d in macros.by_name.get(name, ()))
    if code.count(str(_DEFAULT_THREADS)) > own or "block_size_x" not in block:
        return {}
    return block


def block_advice(text: str, entry: str, flagged: Collection[str] = ()) -> str | None:
    """What to tell an author whose kernel seems to expect a block that it will not be launched with."""
    words = _words(text, flagged)
    if "block_size_x" in words or implied_block(text, entry, tuple(flagged)):
        return None
    macros, code = read_macros(text), _in_cudas_words(reachable_code(text, entry))
    suspects = re.findall(r"\b__launch_bounds__\s*\(\s*([A-Za-z_]\w*)\s*[,)]", code)
    for name in (*macros.by_name, *flagged, *sorted(word for word in words_in(code) if word.isupper())):
        if (named := _BLOCK_NAME.fullmatch(name)) and name not in DEFAULT_BLOCK:
            suspects += [] if f"block_size_{(named[1] or 'x').lower()}" in words else [name]
    if not any(map(_GRID_MACRO.fullmatch, words)):
        strides = (name for axis in AXES for name in _strides(code, axis))
        suspects += [n for n in strides if n in macros.by_name or n.isupper() or n.isdigit()]
    suspects = [name for name in suspects if name != str(_DEFAULT_THREADS)]
    if not suspects:
        return None
    name = min(suspects, key=lambda name: name.upper().endswith(("Y", "Z")))
    return (
        f"{name} looks like a block size, but does not set the launch: blocks have {_DEFAULT_THREADS} threads along x. "
        f"If it is one, add `#define block_size_x {name}`, and likewise block_size_y and block_size_z. "
        "--param sets them with no edit."
    )


def _words(text: str, flagged: Collection[str]) -> set[str]:
    return words_in(without_comments(text, strings_too=True)) | set(flagged)


def _in_cudas_words(code: str) -> str:
    """And with each plain copy of an index, such as `tx`, replaced by the index."""
    code = re.sub(rf"\b({'|'.join(_OPENCL)})\s*\(\s*([012])\s*\)", lambda c: f"{_OPENCL[c[1]]}.{AXES[int(c[2])]}", code)
    code = re.sub(r"\(\s*(?:unsigned|int|uint|long|size_t)(?:\s+(?:int|long))*\s*\)", "", code)
    copies = dict(re.findall(r"\b(\w+)\s*=\s*((?:blockIdx|threadIdx)\.[xyz])\s*[,;]", code))
    return re.sub(r"(?<![\w.])\w+\b(?!\s*=[^=])", lambda word: copies.get(word[0], word[0]), code)


def _index(axis: str, stride: str) -> str:
    """A pattern for `blockIdx.x * STRIDE + threadIdx.x`, in any order."""
    product = rf"(?:blockIdx\.{axis}\s*\*\s*{stride}|{stride}\s*\*\s*blockIdx\.{axis})"
    product, thread = rf"(?:{product}|\(\s*{product}\s*\))", rf"threadIdx\.{axis}"
    return rf"(?<=[=(\[,+;])\s*(?:{product}\s*\+\s*{thread}|{thread}\s*\+\s*{product})(?!\w|\s*[*/%.])"


def _strides(code: str, axis: str) -> Iterator[str]:
    for found in re.findall(_index(axis, r"(\w+)"), code):
        yield next(filter(None, found))


def _may_be_a_tile(code: str, name: str, axis: str) -> bool:
    """Whether a block of another size could cover `name` elements, or `name` could be the length of a row."""
    adapts = (
        rf"blockDim\.{axis}|get_global_(?:id|size)\s*\(\s*{AXES.index(axis)}"
        rf"|threadIdx\.{axis}\s*(?:<|>=)\s*{name}\s*[)&|;]|\b{name}\b[^;{{}}]{{0,80}};\s*\w+\s*\+="
    )
    if any(not re.search(r"gridDim|get_num_groups", found[0]) for found in re.finditer(rf"(?:{adapts})[^;{{]*", code)):
        return True
    indices = re.findall(rf"\b(\w+)\s*={_index(axis, name)}\s*[,;]", code)
    is_guarded = any(re.search(rf"\b{index}\s*(?:<|>=)", code) for index in indices)
    return not (is_guarded or _BLOCK_NAME.fullmatch(name))
