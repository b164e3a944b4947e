"""The code that is appended to a C or C++ kernel, so that the runner can call any signature."""

from __future__ import annotations

from kernelwright.kernel.dtypes import POINTER, fields
from kernelwright.kernel.signature import Parameter, Signature

ENTRY = "kernelwright_entry"
_ANY_POINTER = """\
namespace {
template <class kernelwright_type, __SIZE_TYPE__ kernelwright_n>
using kernelwright_array = kernelwright_type[kernelwright_n];
struct kernelwright_pointer {
    void *kernelwright_value;
    template <class kernelwright_type> operator kernelwright_type *() const {
        return static_cast<kernelwright_type *>(kernelwright_value);
    }
    template <class kernelwright_type, __SIZE_TYPE__ kernelwright_n>
    operator kernelwright_array<kernelwright_type, kernelwright_n> &() const {
        return *static_cast<kernelwright_array<kernelwright_type, kernelwright_n> *>(kernelwright_value);
    }
};
}
"""


def entry_code(signature: Signature, language: str) -> str:
    """Every name starts with `kernelwright_`, because the kernel's macros are still in force."""
    cpp = language == "cpp"
    arguments = [_argument(parameter, slot, cpp) for slot, parameter in enumerate(signature.parameters)]
    call = f"({signature.callee})({', '.join(arguments)})"
    if signature.returns and signature.returns.dtype == POINTER:
        address = "&" if signature.returns.type_name.endswith("&") else ""
        call = f"*(const volatile void **)kernelwright_at[{len(arguments)}] = {address}{call}"
    elif signature.returns:
        call = f"{_value(signature.returns, len(arguments))} = {call}"
    linkage = 'extern "C" ' if cpp else ""
    # A C99 `inline` function has no body to call unless it is also declared extern.
    declaration = "" if cpp else f"extern __typeof__({signature.name}) {signature.name};\n"
    return (
        '\n#line 1 "<call to the kernel>"\n'
        + (_ANY_POINTER if cpp else declaration)
        + f'{linkage}__attribute__((__visibility__("default"))) void {ENTRY}(void **kernelwright_at) {{\n'
        + "".join(f"    using namespace {name};\n" for name in _namespaces(signature))
        + "".join(f"    {line}\n" for line in _layout_checks(signature, cpp))
        + f"    {call};\n}}\n"
    )


def _namespaces(signature: Signature) -> list[str]:
    parts = signature.name.partition("<")[0].split("::")[:-1]
    return ["::".join(parts[: count + 1]) for count in range(len(parts))]


def _argument(parameter: Parameter, slot: int, cpp: bool) -> str:
    if not parameter.is_array or parameter.is_reference:
        return _value(parameter, slot)
    return f"kernelwright_pointer{{kernelwright_at[{slot}]}}" if cpp else f"kernelwright_at[{slot}]"


def _value(parameter: Parameter, slot: int) -> str:
    return f"*({parameter.type_name} *)kernelwright_at[{slot}]"


def _layout_checks(signature: Signature, cpp: bool) -> list[str]:
    """Has the compiler confirm the layout that we read from the source."""
    checks = []
    for parameter, kind in _structs(signature):
        assert parameter.dtype is not None
        facts = [f"sizeof({kind}) == {parameter.dtype.itemsize}"]
        members = [(name, at) for name, _, at in fields(parameter.dtype) if name.isidentifier()]
        facts += [
            f"__builtin_offsetof({kind}, {name}) == {at}" for name, at in members if not parameter.has_private_fields
        ]
        message = "is not laid out naturally: drop pragma pack and alignment attributes, or pad it by hand"
        check = "static_assert" if cpp else "_Static_assert"
        checks.append(f'{check}({" && ".join(facts)}, "{parameter.type_name} {message}");')
    return checks


def _structs(signature: Signature) -> list[tuple[Parameter, str]]:
    """Each with a way to write its type. One that a field points to may have no name of its own here."""
    own = (*signature.parameters, *filter(None, [signature.returns]))
    kinds = {slot: parameter.type_name for slot, parameter in enumerate(own)}
    for inner in signature.inner:
        dtype = (holder := signature.slots[inner.holder]).dtype
        if inner.holder not in kinds or dtype is None or holder.has_private_fields:
            continue
        if inner.holder < len(own) and not inner.path:
            kinds[inner.slot] = inner.parameter.type_name
            continue
        element = f"(*({kinds[inner.holder]} *)0)"
        for field in inner.path:
            element, dtype = f"{element}.{field}{'[0]' * len(dtype[field].shape)}", dtype[field].base
        kinds[inner.slot] = f"__typeof__({element}{'[0]' * max(1, len(inner.parameter.extents))})"
    found = [(signature.slots[slot], kind) for slot, kind in kinds.items()]
    return [(p, kind) for p, kind in found if p.dtype is not None and p.dtype.names and p.dtype != POINTER]
