from contextlib import closing

from support import SCALE

from kernelwright.languages.bystanders import without_bystanders
from kernelwright.workbench.loading import load_original
from kernelwright.workbench.problem import Problem

IDLE = "".join(f"void idle_{n}(float *x, int n) {{\n    while (n--) x[n] += {n};\n}}\n" for n in range(200))
SHARING = """\
static float factor = 2;
static void set(float value) { factor = value; }
void configure(void) { set(3); idle_0(0, 0); }
"""


def test_what_shares_a_static_name_with_the_entry_point_stays():
    code = IDLE + SHARING + SCALE.replace("2 *", "factor *")
    shorter = without_bystanders(code, "scale", on_device=False)
    assert shorter.endswith(code[len(IDLE) :])
    assert ("while" in shorter, shorter.count("\n")) == (False, code.count("\n"))
    assert without_bystanders(SHARING + SCALE, "scale", on_device=False) is None


def test_a_function_that_only_pasted_tokens_name_is_found_again(write):
    text = "#define CALL(number) idle_##number(out, n)\n" + IDLE + SCALE.replace("{\n", "{\n    CALL(7);\n", 1)
    kernel, toolchain = load_original(Problem(write("k.c", text), "scale"))
    with closing(toolchain):
        assert toolchain.build(kernel, kernel.code).entry
