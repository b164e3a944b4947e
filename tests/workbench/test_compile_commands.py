import json
import shlex

import pytest
from support import SCALE, SCALE_INPUTS

import kernelwright
from kernelwright.errors import InputError
from kernelwright.workbench.problem import Problem

WORDS = [
    *("ccache", "gcc", "-I../include", "-isystem", "../with space", "-DA=1", "-D", 'B="x y"', "-UC", "-std=gnu11"),
    *("-include", "../src/first.h", "-O0", "-fplugin=evil.so", "-B.", "-wrapper", "evil", "-o", "-Dout", "-c", "k.c"),
]


@pytest.mark.parametrize("form", [{"arguments": WORDS}, {"command": shlex.join(WORDS)}])
@pytest.mark.parametrize("place", ["src", ".", "build"])
def test_only_paths_macros_and_the_standard_are_taken(write, tmp_path, form, place):
    source, _ = write("src/k.c", SCALE), write("src/first.h", "")
    other = {"directory": str(tmp_path), "file": "elsewhere/k.c", "command": "cc -DOTHER"}
    write(
        f"{place}/compile_commands.json",
        json.dumps([other, {"directory": f"{tmp_path}/build", "file": "../src/k.c", **form}]),
    )
    assert Problem(source).build_settings.flags == (
        *(f"-I{tmp_path}/include", f"-I{tmp_path}/with space", "-DA=1", '-DB="x y"', "-UC", "-std=gnu11"),
        f"-include{tmp_path}/src/first.h",
    )


def test_explicit_flags_win_and_an_unlisted_file_gets_nothing(write, tmp_path):
    write("compile_commands.json", '[{"file": "k.c", "command": "cc -Itheirs -DA=1 -DB -std=c99 k.c"}]')
    flags = ("-DA=2", "-std=c11", "-I/mine")
    assert Problem(write("k.c", SCALE), flags=flags).build_settings.flags == (*flags, f"-I{tmp_path}/theirs", "-DB")
    assert Problem(write("other.c", SCALE)).build_settings.flags == ()


def test_nvcc_keeps_its_include_paths_in_an_options_file(write, tmp_path):
    write("includes.rsp", '-I"inc" -isystem=sys')
    command = "nvcc --options-file includes.rsp -std=gnu++17 -arch=sm_70 --extended-lambda --pre-include k.cu -c k.cu"
    write("compile_commands.json", json.dumps([{"file": "k.cu", "command": command}]))
    flags = Problem(write("k.cu", "")).build_settings.flags
    assert flags == (
        f"-I{tmp_path}/inc",
        f"-I{tmp_path}/sys",
        "-std=c++17",
        "--extended-lambda",
        f"-include={tmp_path}/k.cu",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"file": "k.c"', "not valid JSON"),
        ("", "not valid JSON"),
        ("{}", "a list of commands"),
        ("[1]", "entry 1 .* not an object"),
        ('[{"file": "k.c"}]', "'command' is missing"),
        ('[{"file": "k.c", "command": "cc\xa0-DA\xa0k.c"}]', "no plain spaces"),
        ('[{"file": "k.c", "arguments": "cc"}]', "not a list"),
        ('[{"file": "k.c", "command": "cc \\"open"}]', "No closing quotation"),
        ('[{"file": "k.c", "command": "cc -I"}]', "no usable value"),
        ('[{"file": "k.c", "arguments": ["cc", "-D", "-fplugin=x"]}]', "is no macro"),
    ],
)
def test_a_broken_one_is_explained(write, text, message):
    write("compile_commands.json", text)
    with pytest.raises(InputError, match=f"compile_commands.json.*{message}"):
        _ = Problem(write("k.c", SCALE)).build_settings


def test_a_check_takes_types_from_its_headers_and_says_so(write):
    write(
        "include/types.h",
        "#include <stdint.h>\n#ifdef NARROW\ntypedef float real;\n#else\ntypedef double real;\n#endif",
    )
    write("first.h", "#define COUNT int32_t")
    entries = [
        {"file": "k.c", "command": "cc -Iinclude -DNARROW -include first.h -std=c99 k.c"},
        {"file": "two.c", "command": "cc -DTWO=2 two.c"},
    ]
    write("compile_commands.json", json.dumps(entries))
    text = SCALE.replace("float", "real").replace("int n", "COUNT n").replace("2 *", "two *")
    original = write("k.c", f'#include "types.h"\nextern const int two;\n{text}')
    sources = [write("two.c", "const int two = TWO;")]
    verdict = kernelwright.check(original, write("new.cpp", SCALE), write("inputs.py", SCALE_INPUTS), sources=sources)
    assert verdict.accepted, verdict
    assert any("compile_commands.json lists" in warning and "-DNARROW" in warning for warning in verdict.warnings)
