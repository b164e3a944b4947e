"""The code that is appended to a CUDA kernel, so that the runner's one call launches a grid."""

from __future__ import annotations

from dataclasses import replace

from kernelwright.kernel.signature import Signature
from kernelwright.languages.c.entry import entry_code


def launch_code(signature: Signature) -> str:
    """The call that a C++ kernel would get becomes one thread's work. The worker's request follows the last slot."""
    declarations = [
        '\n#line 1 "<call to the kernel>"',
        f"constexpr auto kernelwright_kernel = &{signature.name};",
        'extern "C" __attribute__((__no_sanitize__("thread", "alignment"))) void kernelwright_thread(void **);',
    ]
    parameters = []
    for slot, parameter in enumerate(signature.parameters):
        alias = f"kernelwright_type_of_{parameter.name}"
        declarations.append(f"using {alias} = kernelwright_element<{slot}, decltype(+kernelwright_kernel)>;")
        parameters.append(replace(parameter, type_name=alias))
    call = entry_code(Signature("kernelwright_kernel", tuple(parameters)), "cpp")
    copies = "".join(
        f"    __builtin_memcpy((void *)&{constant.name}, kernelwright_at[{slot}], sizeof {constant.name});\n"
        for slot, constant in enumerate(signature.constants, len(parameters))
    )
    return (
        "\n".join(declarations)
        + call.replace("kernelwright_entry", "kernelwright_thread").replace('"kernelwright_type_of_', '"The type of ')
        + 'extern "C" __attribute__((__visibility__("default"))) void kernelwright_entry(void **kernelwright_at) {\n'
        + copies
        + f"    kernelwright_launch(kernelwright_thread, kernelwright_at, {len(signature.slots)});\n}}\n"
    )
