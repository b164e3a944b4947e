"""A long file goes in as it is, and a patch comes out."""

import re
import subprocess

import pytest
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, ScriptedModel, fenced

pytestmark = pytest.mark.xdist_group("flows")

OTHERS = "".join(
    f"void other_{n}(float *y, int n) {{\n    // Nothing here is the kernel's business.\n"
    f"    {'if (n) {' if n % 50 else 'for (int i = 0; i < n; i++) {'}\n        y[{n if n % 50 else 'i'}] += 1; }}\n}}\n"
    for n in range(1000)
)
MAIN = """\
int main(void) {
    long out[3];
    prefix(out, (int[]){1, 2, 3}, 3);
    printf("%ld\\n", out[2]);
}
"""


@pytest.mark.soak
def test_a_file_of_5000_lines_is_prompted_in_part_and_patched_in_place(cli, write, tmp_path):
    write("include/sums.h", "#define TOTAL long\n#define NOT_USED 1\n")
    kernel = "static " + PREFIX.replace("long *out", "TOTAL *out")
    path = write("long.c", f"#include <stdio.h>\n#include <sums.h>\n{OTHERS}{kernel}{MAIN}")
    broken = PREFIX_FAST.replace("x[i]", "oops[i]")
    model = ScriptedModel(tmp_path, fenced(PREFIX_INPUTS, "python"), fenced(broken), fenced(PREFIX_FAST))
    words = ["--kernel=prefix", "--flag=-Iinclude", "--flag=-DMODE=3", "--strategy=one_prompt", "--rewrites=2"]
    write("inputs.py", PREFIX_INPUTS)

    (result,) = cli("tune", "long.c", "--inputs=inputs.py", "--model", model.name, *words, "--json").json["results"]

    assert (result["status"], result["tied_to"]) == ("improved", {})
    for prompt in model.prompts:
        assert "declared `static void prefix(TOTAL *out, const int *x, int n)`" in prompt
        assert [word in prompt for word in ("#define TOTAL long", "MODE=3", "other_", "NOT_USED")] == [1, 1, 0, 0]
    listing = re.search(r"specification:\n\n```c\n(.*?)```", model.prompts[1], re.DOTALL)[1].splitlines()
    remarks = re.findall(r"(?m)^line (\d+): .*vectorized", model.prompts[1])
    assert ["int j" in listing[int(line) - 1] for line in remarks] == [True]
    rejected = re.search(r"````text\n(.*?)````", model.prompts[2], re.DOTALL)[1].splitlines()
    assert "oops" in rejected[int(re.search(r"line (\d+): error", model.prompts[2])[1]) - 1]

    assert cli("apply", result["run_id"]).exit_code == 0
    text = path.read_text()
    assert (OTHERS in text, text.endswith(MAIN), "static void prefix(TOTAL *out" in text) == (True, True, True)
    assert "out[i] = sum += x[i]" in text
    subprocess.run(result["build_line"], shell=True, check=True)
    assert subprocess.run(["./long"], capture_output=True, text=True, check=True).stdout == "6\n"
