"""Compiles a source against the few of PyTorch's headers that it uses.

<torch/extension.h> takes most of a minute, and half as long even when it is precompiled, as the compiler still
instantiates its templates. Most kernels need tensors, a few operators and plain bindings, which take two seconds.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from pathlib import Path

from kernelwright.kernel.source import without_comments
from kernelwright.languages.python.extensions.store import kept, kept_headers
from kernelwright.languages.python.extensions.tools import (
    OUR_HEADERS,
    STANDARD,
    Tool,
    common_flags,
    surroundings,
    torch_includes,
)

OLD_TYPE = re.compile(r"error.*DeprecatedTypeProperties.*ScalarType")
"""`AT_DISPATCH_FLOATING_TYPES(x.type(), ...)`, which older versions of PyTorch took."""
_STAND_INS = {
    "torch/extension.h": '#include "light_bindings.h"',
    **dict.fromkeys(("torch/torch.h", "torch/all.h"), '#include "light_torch.h"\n#include <ATen/Parallel.h>'),
    **dict.fromkeys(("torch/types.h", "ATen/ATen.h"), '#include "light_torch.h"'),
    **dict.fromkeys(("pybind11/pybind11.h", "pybind11/stl.h"), '#include "light_bindings.h"'),
    # Each operator's header includes these, which bring in TorchScript's types, and uses nothing of them.
    **dict.fromkeys(("ATen/Context.h", "ATen/DeviceGuard.h", "ATen/TensorUtils.h", "ATen/Functions.h"), ""),
}
_HEADER_OF = {
    r"TORCH_LIBRARY\w*": "torch/library.h",
    r"indexing|index_put_|\.index": "ATen/TensorIndexing.h",
    r"cat|concat|concatenate": "ATen/core/IListRef.h",
}
_BEGINNING = re.compile(
    r"(?:\s*#\s*(?:include\s*<[\w.]+>|line .*))*\s*#\s*include\s*[<\"](torch/(?:extension|types)\.h)[>\"]"
)
_DIFFERS = re.compile(r"requires_grad|torch\s*::\s*(?:tensor|nn|autograd|jit|fft|special)\b|__has_include|static\s+py")
"""What our headers lack, or would give another meaning."""
_BOUND = re.compile(r'\.\s*def\s*\(\s*"(\w+)"')
_CALLED = re.compile(r"(?<![\w.])(?<!->)([a-z_][a-z\d_]*)\s*\(")
_MACRO_FLAG = re.compile(r"-[DU](\w+).*", re.DOTALL)
_ALWAYS_DEFINED = {"TORCH_EXTENSION_NAME", "TORCH_API_INCLUDE_EXTENSION_H"}
_AFTER_HEADERS = re.compile(r"-(?:[ILl].+|W(?!p,).*|w)")
_ERROR = re.compile(r"(?m)^(.*?)[:(]\d+[:)].*?(?:fatal |catastrophic )?error[^:]*: (.*\n?.*)")
"""Its file, and its message with the line that it quotes."""
_UNDECLARED = re.compile(
    r"""'(\w+)' (?:was not declared|has not been declared|is not a member|does not name|in namespace)"""
    r"""|(?:no member(?: named)?|undeclared identifier|identifier) ["'](\w+)["']"""
)
_MACRO = r"(?:AT|C10|TORCH|PYBIND11|Py|THP|HANDLE|END|__)\w*_"
_OF_PYTORCH = re.compile(rf"\b(?:(?:at|c10|torch|py|pybind11|kernelwright|std)::|incomplete|{_MACRO})|[Tt]ensor")
_DEFINITION = r"(?m)^#define (\w+).*"
"""Only its name counts. No flag can touch its parameters, and its body is seen where it is used."""
_SHORT_NAME = 3
"""Such as `i` or `idx`, which the real headers hold too, but never at the top level."""


class LightHeaders:
    """For one host compiler. Thread-safe."""

    def __init__(self, compiler: Tool) -> None:
        self._compiler = compiler

    def suit(self, text: str, flags: Sequence[str]) -> bool:
        """False where they could pass a source that the real headers refuse, or make it mean something else."""
        code = without_comments(text)
        bound = _BOUND.findall(code)
        if not _BEGINNING.match(code) or _DIFFERS.search(code) or len(set(bound)) < len(bound):
            return False
        defined = {found[1] for flag in flags if (found := _MACRO_FLAG.fullmatch(flag))} - _ALWAYS_DEFINED
        return not defined or not (defined & self._words[0]) - self._words[1]

    def may_lack(self, messages: str) -> bool:
        """Whether the real headers could mend the first error. If not, no minute need be spent to hear it again."""
        first = _ERROR.search(messages)
        if OLD_TYPE.search(messages):
            return False
        if not first or not re.fullmatch(r"(?:\./)?source\d+\.\w+|.*\.py", first[1]):
            return not re.search(r"(?m)^ptxas.*(?:error|fatal)", messages)
        if undeclared := _UNDECLARED.search(first[2]):
            name = undeclared[1] or undeclared[2]
            is_a_variable = len(name) <= _SHORT_NAME and "member" not in first[2] and "namespace" not in first[2]
            return not is_a_variable and (name in self._words[0] or bool(re.match(_MACRO, name)))
        return bool(_OF_PYTORCH.search(first[2]))

    def prelude(self, text: str) -> str:
        """To be read before the source."""
        code = without_comments(text)
        beginning = _BEGINNING.match(code)
        assert beginning
        # Also where a name is the source's own, as the real headers could make a call of it ambiguous.
        operators = {re.sub(r"(?:_symint)?(?:_outf?|_)?$", "", name) for name in _CALLED.findall(code)}
        headers = [beginning[1], *(f"ATen/ops/{name}.h" for name in sorted(operators & _operators()))]
        headers[1:1] = [header for words, header in _HEADER_OF.items() if re.search(rf"\b(?:{words})\b", code)]
        return "".join(f"#include <{header}>\n" for header in headers)

    @property
    def folder(self) -> Path:
        """Of the headers that stand in for PyTorch's."""
        return kept_headers(_STAND_INS | {path.name: path.read_text() for path in OUR_HEADERS.glob("light_*.h")})

    def precompiled(self, text: str, flags: Sequence[str]) -> Path | None:
        """A header for `-include`, if the source begins with <torch/extension.h>. Knobs' macros play no part in it."""
        code = without_comments(text)
        beginning = _BEGINNING.match(code)
        if not beginning or beginning[1] != "torch/extension.h":
            return None
        header = "#include <torch/extension.h>\n"
        if re.match(r"(?:(?!#\s*(?!include))(?s:.))*#\s*include\s*<ATen/cpu/vec/(?:vec|functional)\.h>", code):
            header += "#include <ATen/cpu/vec/vec.h>\n"
        flags = [flag for flag in flags if self._shapes_headers(flag)]
        stand_ins = self.folder

        def make(folder: Path) -> None:
            arguments = [f"-I{stand_ins}", *flags, "-w", "-x", "c++-header", "torch.h", "-o", "out"]
            self._compiler.run(arguments, {"torch.h": header}, {"out": folder / "torch.h.gch"}, [stand_ins])
            (folder / "torch.h").write_text(header)

        return kept("precompiled", (header, flags, stand_ins, surroundings(self._compiler)), make) / "torch.h"

    def _shapes_headers(self, flag: str) -> bool:
        if macro := _MACRO_FLAG.fullmatch(flag):
            name = macro[1]
            return name != "TORCH_EXTENSION_NAME" and (name.startswith(("TORCH_", "CPU_")) or name in self._words[1])
        return not _AFTER_HEADERS.fullmatch(flag)

    @functools.cached_property
    def _words(self) -> tuple[set[str], set[str]]:
        """All that the real headers hold, and the macros among them that they only ask about."""

        def make(folder: Path) -> None:
            arguments = [*common_flags(), STANDARD, "-fopenmp", "-w", "-E", "-P", "-dU", "all.cpp", "-o", "out"]
            self._compiler.run(arguments, {"all.cpp": "#include <torch/extension.h>\n"}, {"out": folder / "words"})
            text = re.sub(r'"(?:\\.|[^"\\\n])*"', "", (folder / "words").read_text(errors="replace"))
            text = re.sub(_DEFINITION, r"\1", text)
            groups = re.findall(r"[A-Za-z_]\w*", text), re.findall(r"(?m)^#undef (\w+)", text)
            (folder / "words").write_text("\n".join(" ".join(set(group)) for group in groups))

        folder = kept("words", (_DEFINITION, surroundings(self._compiler)), make)
        words, _, asked = (folder / "words").read_text().partition("\n")
        return set(words.split()), set(asked.split())


@functools.cache
def _operators() -> frozenset[str]:
    headers = (torch_includes()[0] / "ATen/ops").glob("*_ops.h")
    return frozenset(["from_blob", *(path.name.removesuffix("_ops.h") for path in headers)])
