"""The tables of a translated module: its variables, its functions and the places of its instructions."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import PurePath

from kernelwright.devices.virtual_gpu.ptx.symbols import Variable, literal_bits, quoted
from kernelwright.devices.virtual_gpu.ptx.syntax import (
    TYPES,
    Declaration,
    Function,
    Group,
    Instruction,
    Module,
    Name,
    PtxError,
    Real,
    UnsupportedPtxError,
)

MAX_SHARED_BYTES = 227 * 1024
_DYNAMIC_WINDOW, _WINDOWS = 1, 4096
"""As in machine/kernel.h."""
RESERVED_SHARED = Declaration("reserved", "shared", TYPES["b8"], 0, 16, count=1024)
"""Where cooperative groups keep their own state."""


@dataclass
class Uses:
    """What one function needs."""

    functions: dict[str, None] = field(default_factory=dict)
    shared: dict[int, Declaration] = field(default_factory=dict)
    """By window."""
    local_bytes: int = 0


class Image:
    """Filled while functions are translated."""

    def __init__(self, module: Module, may_cooperate: bool) -> None:
        self.module, self.may_cooperate = module, may_cooperate
        self.places: list[str] = []
        self._numbers = {name: number for number, name in enumerate(module.functions)}
        self._windows: dict[int, int] = {}
        self._variables: dict[int, tuple[int, Declaration]] = {}
        for declaration in module.variables.values():
            if declaration.space != "shared" and not declaration.is_extern:
                self.variable(declaration, Uses())

    def function_name(self, name: str) -> str:
        return f"function{self._numbers[name]}"

    def function_address(self, name: str) -> str:
        return f"(FUNCTIONS + {16 * self._numbers[name]})"

    def variable(self, declaration: Declaration, uses: Uses) -> Variable:
        if declaration.space != "shared":
            if declaration.is_extern:
                raise UnsupportedPtxError(f"the variable {declaration.name}, which another file defines")
            number, _ = self._variables.setdefault(id(declaration), (len(self._variables), declaration))
            return Variable(declaration.space, f"addresses[{number}]")
        if not declaration.count:
            return Variable("shared", f"shared_address({_DYNAMIC_WINDOW})")
        window = self._windows.setdefault(id(declaration), _DYNAMIC_WINDOW + 1 + len(self._windows))
        if window >= _WINDOWS:
            raise UnsupportedPtxError(f"over {_WINDOWS - 2} shared variables")
        uses.shared[window] = declaration
        return Variable("shared", f"shared_address({window})")

    def place_of(self, instruction: Instruction) -> str:
        if instruction.location is None:
            return f"line {instruction.line} of the PTX"
        file, line = instruction.location
        return f"{PurePath(self.module.files.get(file, 'the source')).name}:{line}"

    def site(self, place: str) -> int:
        self.places.append(place)
        return len(self.places) - 1

    def kernel_entry(self, kernel: Function, uses: list[Uses]) -> tuple[str, str]:
        """The tables that it needs, and its entry in the table of kernels. `uses` are of all that it may call."""
        name, shared, end = self.function_name(kernel.name), [], 0
        for window, variable in {window: v for one in uses for window, v in one.shared.items()}.items():
            end += -end % variable.aligned_to
            title = f"the shared '{_source_name(variable.name)}'"
            shared.append(f"{{{quoted(title.encode())}, {window}, {end}, {variable.size}}}")
            end += variable.size
        if end > MAX_SHARED_BYTES:
            raise PtxError(kernel.line, f"{kernel.name} has {end:,} bytes of shared memory, over {MAX_SHARED_BYTES:,}.")
        offsets, size = parameter_offsets(kernel)
        parameters = [f"{{{at}, {one.size}}}" for at, one in zip(offsets, kernel.parameters, strict=True)]
        x, y, z = (*kernel.directives.get("maxntid", [0]), 1, 1, 1)[:3]
        required = ", ".join(map(str, (*kernel.directives.get("reqntid", [0, 0, 0]), 1, 1)[:3]))
        tables = _table("Parameter", f"{name}_parameters", parameters) + _table(
            "SharedVariable", f"{name}_shared", shared
        )
        return tables, (
            f"{{{quoted(kernel.name.encode())}, {name}, {name}_parameters, {len(parameters)}, {size}, {name}_shared, "
            f"{len(shared)}, {end}, {min(uses[0].local_bytes, 2**31)}, {min(x * y * z, 2**31)}, {{{required}}}}}"
        )

    def unsupported_entry(self, kernel: Function, feature: str) -> str:
        """For a kernel that can be found, but not launched."""
        name, reason = quoted(kernel.name.encode()), quoted(feature.encode(errors="replace"))
        return f"{{{name}, nullptr, nullptr, 0, 0, nullptr, 0, 0, 0, 0, {{}}, {reason}}}"

    def head(self) -> str:
        return (
            f'#include "kernel.h"\nusing namespace kernelwright;\nstatic u64 addresses[{len(self._variables) + 1}];\n'
        )

    def tail(self, kernels: list[str], marks_returns: bool) -> str:
        declared = [declaration for _, declaration in self._variables.values()]
        variables = [f"{{{quoted(d.name.encode())}, {d.size}, {int(d.space == 'const')}}}" for d in declared]
        places = [quoted(place.encode(errors="replace")) for place in self.places]
        initialisers = "".join(self._initialiser(number, declaration) for number, declaration in enumerate(declared))
        return (
            _table("Kernel", "kernels", kernels)
            + _table("Variable", "variables", variables)
            + _table("char *const", "places", places)
            + f"static void initialise_variables() {{\n{initialisers}}}\n"
            + 'extern "C" __attribute__((visibility("default"))) const Image kernelwright_image = {'
            + f"{self.module.architecture}, kernels, {len(kernels)}, variables, {len(variables)}, addresses, "
            + f"initialise_variables, places, {len(places)}, {int(marks_returns)}}};\n"
        )

    def _initialiser(self, number: int, declaration: Declaration) -> str:
        element, data, pointers = declaration.type, bytearray(), []
        for value in declaration.values:
            if isinstance(value, int | Real):
                data += literal_bits(value, element).to_bytes(element.size, "little")
                continue
            mask, target = value.items[:2] if isinstance(value, Group) else (1, value)
            if not isinstance(mask, int) or not isinstance(target, Name | int):
                raise PtxError(declaration.line, f"{declaration.name} has a value that is no number and no address.")
            shift = max(0, (mask & -mask).bit_length() - 1) % 64
            address = self._address_of(target, declaration.line) if isinstance(target, Name) else target % 2**64
            pointers.append(
                f"{{ u128 value = u64({address}) >> {shift}; "
                f"initialise(addresses[{number}] + {len(data)}, &value, {element.size}); }}\n"
            )
            data += bytes(element.size)
        return f"initialise(addresses[{number}], {quoted(data)}, {len(data)});\n{''.join(pointers)}" if data else ""

    def _address_of(self, name: Name, line: int) -> str:
        if name.text in self.module.functions:
            return self.function_address(name.text)
        if (variable := self.module.variables.get(name.text)) is None or variable.space == "shared":
            raise PtxError(line, f"{name.text} is no function, and no global variable.")
        return f"{self.variable(variable, Uses()).address} + {name.offset % 2**64}ull"


def parameter_offsets(kernel: Function) -> tuple[list[int], int]:
    """And where the last ends."""
    offsets, end = [], 0
    for parameter in kernel.parameters:
        offsets.append(end + -end % parameter.aligned_to)
        end = offsets[-1] + parameter.size
    if end >= 2**15:
        raise PtxError(kernel.line, f"{kernel.name} has {end:,} bytes of parameters.")
    return offsets, end


def _table(element: str, name: str, rows: list[str]) -> str:
    """With a spare row, as C++ has no empty arrays."""
    return f"static const {element} {name}[] = {{\n" + "".join(f"{row},\n" for row in rows) + "{}};\n"


def _source_name(symbol: str) -> str:
    """A mangled name ends with the variable's own, after its length."""
    for found in reversed(list(re.finditer(r"(?=([1-9]\d?)([A-Za-z_]\w*))", symbol) if symbol[:2] == "_Z" else ())):
        length, rest = int(found[1]), found[2]
        if len(rest) >= length and re.fullmatch(r"E?(?:_+\d+_?)?", rest[length:]):
            return rest[:length]
    return symbol
