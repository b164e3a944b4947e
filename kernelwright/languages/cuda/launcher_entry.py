"""The code that is appended to a launcher, so that a driver can call it and fill its constants."""

from __future__ import annotations

from dataclasses import replace

from kernelwright.devices.cuda.launcher import CONSTANT
from kernelwright.kernel.signature import Signature
from kernelwright.languages.c.entry import ENTRY, entry_code

EXPORTS = f"{{ global: {ENTRY}; {CONSTANT}; local: *; }};\n"
"""For the linker, which then drops all that these do not reach."""


def launcher_entry(signature: Signature) -> str:
    """To its caller, a launcher is a C++ function."""
    lookups = "".join(
        f"    if (kernelwright_number == {number}) cudaGetSymbolAddress(&kernelwright_address, {constant.name});\n"
        for number, constant in enumerate(signature.constants)
    )
    return (
        entry_code(replace(signature, on_device=False, constants=()), "cpp")
        + f'extern "C" __attribute__((__visibility__("default"))) void *{CONSTANT}(int kernelwright_number) {{\n'
        + f"    void *kernelwright_address = 0;\n{lookups}    return kernelwright_address;\n}}\n"
    )
