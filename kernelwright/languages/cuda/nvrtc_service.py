"""Compiles CUDA with NVRTC, inside the sandbox. It needs no driver and no GPU."""

import base64
import ctypes
from typing import Any

from cuda.bindings import nvrtc


class Service:
    """See sandbox/serve.py."""

    def open(self, library: str) -> dict[str, Any]:
        """Loads the wheel's library first, because the bindings' own search would try a toolkit's too."""
        ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
        return {"version": nvrtc.nvrtcVersion()[1:], "architectures": nvrtc.nvrtcGetSupportedArchs()[1]}

    def compile(self, code: str, names: list[str], headers: dict[str, str], options: list[str]) -> dict[str, Any]:
        files, texts = ([text.encode() for text in part] for part in (headers, headers.values()))
        _, program = nvrtc.nvrtcCreateProgram(code.encode(errors="replace"), b"kernel.cu", len(files), texts, files)
        addresses = [f"&{name}".encode() for name in names]
        try:
            for address in addresses:
                nvrtc.nvrtcAddNameExpression(program, address)
            (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
            messages = _text(_read(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog))
            if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
                return {"messages": messages or status.name}
            cubin = _read(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
            ptx = _text(_read(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX))
            symbols = [nvrtc.nvrtcGetLoweredName(program, address)[1].decode() for address in addresses]
            return {"messages": messages, "binary": base64.b64encode(cubin).decode(), "ptx": ptx, "symbols": symbols}
        finally:
            nvrtc.nvrtcDestroyProgram(program)


def _read(program: Any, size_of: Any, read: Any) -> bytearray:
    data = bytearray(size_of(program)[1])
    read(program, data)
    return data


def _text(data: bytearray) -> str:
    return data.rstrip(b"\0").decode(errors="replace")
