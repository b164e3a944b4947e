"""Turns a PTX module into one C++ source. Each PTX function becomes a function that runs one thread."""

from __future__ import annotations

from kernelwright.devices.virtual_gpu.ptx.frame import Frame
from kernelwright.devices.virtual_gpu.ptx.image import Image, Uses, parameter_offsets
from kernelwright.devices.virtual_gpu.ptx.instructions import translated
from kernelwright.devices.virtual_gpu.ptx.operation import Operation, unsupported
from kernelwright.devices.virtual_gpu.ptx.parser import parse
from kernelwright.devices.virtual_gpu.ptx.symbols import Parameter, Register, Target
from kernelwright.devices.virtual_gpu.ptx.syntax import (
    PRED,
    RETURN_MARK,
    Declaration,
    Function,
    Instruction,
    Label,
    PtxError,
    Scope,
    UnsupportedPtxError,
)

_LEAVING = ("bra", "brx", "ret", "exit")
_HINTS = ("maxntid", "reqntid", "minnctapersm", "maxnctapersm", "maxnreg", "noreturn")


def translate(ptx: str, entry: str | None = None, marks_returns: bool = False, defers: bool = False) -> str:
    """Raises PtxError or UnsupportedPtxError.

    With `entry`, other kernels are left out, and its launch is never cooperative.
    `marks_returns` promises a RETURN_MARK at each `return;`, so a thread that ends without one has branched around
    any barrier that the others reach. With `defers`, what a kernel lacks is reported only when it is launched.
    """
    module = parse(ptx)
    kernels = [one for one in module.functions.values() if one.is_kernel and one.body and entry in (None, one.name)]
    if entry and not kernels:
        raise PtxError(1, f"there is no kernel {entry}.")
    image, bodies = Image(module, may_cooperate=entry is None), dict[str, _Body]()
    tables, entries = [], []
    for kernel in kernels:
        try:
            reached = _reached_from(kernel, image, bodies)
        except UnsupportedPtxError as error:
            if not defers:
                raise
            entries.append(image.unsupported_entry(kernel, str(error)))
            continue
        bodies |= reached
        own_tables, own_entry = image.kernel_entry(kernel, [body.uses for body in reached.values()])
        tables.append(own_tables)
        entries.append(own_entry)
    tail = image.tail(entries, marks_returns)
    prototypes = [f"{body.prototype};\n" for body in bodies.values()]
    return "".join([image.head(), *prototypes, *map(str, bodies.values()), *tables, tail])


def _reached_from(kernel: Function, image: Image, known: dict[str, _Body]) -> dict[str, _Body]:
    """The kernel first, and then all that it may call."""
    names, reached = [kernel.name], {}
    for name in names:
        reached[name] = known.get(name) or _Body(image, image.module.functions[name])
        names += [callee for callee in reached[name].uses.functions if callee not in names]
    return reached


class _Body:
    """One function, translated."""

    def __init__(self, image: Image, function: Function) -> None:
        assert function.body
        for directive in function.directives:
            if directive not in _HINTS:
                raise unsupported(f".{directive}", f"the start of {function.name}")
        self._frame = frame = Frame(image, function)
        self.uses: Uses = frame.uses
        self._lines: list[str] = []
        self._uncounted = 0
        self._epilogue: list[str] = []
        self.prototype = f"static void {image.function_name(function.name)}(Thread &t"
        self.prototype += ")" if function.is_kernel else ", char **arguments)"
        if function.is_kernel:
            self._bind_launch(function)
        else:
            self._bind_call(function)
        self._scope(function.body)
        self._count()

    def __str__(self) -> str:
        lines = [f"{self.prototype} {{", *self._frame.prologue, *self._lines, "done:;", *self._epilogue, "}\n"]
        return "\n".join(lines)

    def _bind_launch(self, kernel: Function) -> None:
        self._frame.prologue.append("const char *const parameters = t.block->parameters;")
        for offset, one in zip(parameter_offsets(kernel)[0], kernel.parameters, strict=True):
            parameter = Parameter(f"parameters + {offset}", one.size, f"(t.block->parameters_address + {offset})")
            self._frame.define(one.name, parameter, one.line)

    def _bind_call(self, function: Function) -> None:
        frame = self._frame
        frame.prologue.append("const u32 callers_bytes = t.local_bytes;")
        frame.guard_stack()
        self._epilogue.append("t.local_bytes = callers_bytes;")
        for n, one in enumerate((*function.results, *function.parameters)):
            if one.space == "param":
                frame.define(one.name, Parameter(f"arguments[{n}]", one.size), one.line)
                continue
            frame.declare(one)
            if not isinstance(register := frame.find(one.name), Register):
                raise PtxError(one.line, f"the parameter {one.name} must be a single register.")
            passed = f"*({one.type.cpp} *)arguments[{n}]"
            if n < len(function.results):
                self._epilogue.append(f"{passed} = {register.cpp};")
            else:
                self._lines.append(f"{register.cpp} = {passed};")

    def _scope(self, scope: Scope) -> None:
        frame = self._frame
        frame.enter(scope)
        for statement in scope.statements:
            if isinstance(statement, Instruction):
                self._instruction(statement)
            elif isinstance(statement, Declaration):
                frame.declare(statement)
            elif isinstance(statement, Label):
                target = frame.find(statement.name)
                assert isinstance(target, Target)
                self._count()
                self._lines.append(f"{target.cpp}:;")
            else:
                self._scope(statement)
        frame.leave()

    def _instruction(self, instruction: Instruction) -> None:
        operation = Operation(self._frame, instruction)
        code = translated(operation)
        self._uncounted += instruction.opcode != RETURN_MARK
        if operation.name in _LEAVING:
            self._count()
        self._lines.append(
            f"if ({operation.read(instruction.guard, PRED)}) {{ {code} }}" if instruction.guard else code
        )

    def _count(self) -> None:
        if self._uncounted:
            self._lines.append(f"EXECUTE({self._uncounted})")
        self._uncounted = 0
