"""PTX that is malformed or unknown is refused in words. Whatever is not refused becomes valid C++."""

import os
import random
import re
import subprocess
from contextlib import closing

import pytest
from support import GAUNTLET

from kernelwright.devices.virtual_gpu import assembler
from kernelwright.devices.virtual_gpu.library import MACHINE
from kernelwright.devices.virtual_gpu.ptx.syntax import PtxError, UnsupportedPtxError
from kernelwright.devices.virtual_gpu.ptx.translation import translate
from kernelwright.errors import CandidateError
from kernelwright.kernel.source import read_source
from kernelwright.languages.cuda.cubin_compiler import CubinCompiler
from kernelwright.languages.cuda.target import Target
from kernelwright.sandbox.policy import BuildSettings, Limits
from kernelwright.sandbox.tools import find_compiler

HEAD = ".version 8.0\n.target sm_80\n.address_size 64\n"
CALLS = f"""{HEAD}
.extern .func (.param .b32 n) vprintf (.param .b64 format, .param .b64 values);
.func (.reg .u32 out) twice (.reg .u32 in) {{ shl.b32 out, in, 1; ret; }}
.const .align 4 .f32 weights[2][2] = {{{{1.0, -2.5e0}}, {{0f3F800000, 0d4000000000000000}}}};
.global .u64 table[] = {{twice, generic(weights) + 4}};
.global .u8 packed[2] = {{0xff(generic(weights)), 0xff00(generic(weights))}};
.visible .entry k(.param .u64 .ptr .global .align 16 p, .param .align 4 .b8 s[8]) .maxntid 32, 1, 1 {{
    .reg .v2 .u32 v; .reg .u32 %r<4>; .reg .u64 %rd<3>; .reg .pred p0; .local .b8 depot[8];
    ld.param.v2.u32 v, [s]; ld.param.u64 %rd1, [p]; ld.global.u64 %rd2, [table];
    call (%r1), twice, (v.y);
    shape: .callprototype (.reg .u32 _) _ (.reg .u32 _);
    call (%r2), %rd2, (%r1), shape;
    places: .branchtargets one, other;
    brx.idx v.x, places;
one: {{ .reg .u32 %r1; add.u32 %r1, %r2, (1 << 4) | 2 * WARP_SZ; st.u32 [%rd1+-0], %r1; }} /* a remark */
other: setp.eq.u32 p0, %r2, 0; @!p0 st.local.u32 [depot+4], %r2;
}}"""


def kernel(body):
    return f"{HEAD}.entry k(.param .u64 p) {{\n.reg .b32 %r<4>; .reg .b64 %rd<2>; .reg .pred %p;\n{body}\n}}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "Line 1 of the PTX: expected '.version', but found the end"),
        ("\x7fELF\0\xff", "expected '.version'"),
        (kernel("ret;")[:-1], "expected an instruction, but found the end"),
        (kernel("add.s32 %r1, %r2;"), "Line 6 of the PTX: add.s32 takes 3 operands, but has 2"),
        (kernel("add.s32 %r1, %r2, %r4;"), "names %r4, which is not declared"),
        (kernel("add.s32 %r1, %r2, %rd1;"), "needs .s32, but %rd1 is .b64"),
        (kernel("add.s32 %r1 %r2, 1;"), "expected ',', but found '%r2'"),
        (kernel("add.s32 1, %r2, 1;"), "must write to a register"),
        (kernel("mov.u32 %r1, 1 / 0;"), "divides by zero"),
        (kernel("bra nowhere;"), "names nowhere"),
        (kernel("here: here: ret;"), "stands twice"),
        (kernel("ld.param.u64 %rd1, [p+4];"), "reaches outside p"),
        (kernel("ld.global.v2.u32 {%r1}, [%rd1];"), "needs a vector of 2"),
        (kernel(".shared .b8 s[300000]; mov.u32 %r1, s;"), "300,000 bytes of shared memory"),
        (kernel("{" * 5000), "nested too deeply"),
        (kernel("{" * 400 + "}" * 400 + "mov.u32 %r1, " + "-" * 5000 + "1;"), "nested too deeply"),
    ],
    ids=lambda value: ascii(value[-30:]),
)
def test_malformed_ptx_is_refused_with_its_line(text, words):
    with pytest.raises(PtxError, match=re.escape(words)):
        translate(text)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("frobnicate.s32 %r1;", "frobnicate.s32 (at line 6 of the PTX)"),
        ("add.sideways.s32 %r1, %r2, 1;", "add.sideways.s32"),
        ("wgmma.commit_group.sync.aligned;", "wgmma"),
        ("barrier.cluster.arrive;", "thread block clusters"),
        ("mov.u32 %r1, %cluster_ctarank;", "thread block clusters"),
        ("tex.1d.v4.u32.s32 {%r0, %r1, %r2, %r3}, [%rd1, {%r1}];", "textures"),
        ("cp.async.bulk.commit_group;", "bulk copies"),
    ],
)
def test_unknown_ptx_is_unsupported_by_name(body, words):
    with pytest.raises(UnsupportedPtxError, match=re.escape(words)):
        translate(kernel(body))


def test_neither_kind_is_held_against_a_candidate(gpu):
    for text in (kernel("frobnicate;"), kernel("add.s32;")):
        with pytest.raises(CandidateError) as caught:
            assembler.assemble(text, "k", False, gpu.toolchain.device.library, Limits())
        assert caught.value.reason == "unsupported"


def test_only_the_chosen_kernel_must_be_supported():
    text = kernel("ret;") + "\n.entry other() { wgmma.fence.sync.aligned; }"
    assert "other" not in translate(text, "k")


def test_no_text_of_the_ptx_becomes_code():
    text = kernel(".loc 1 5 0\nld.global.u32 %r1, [%rd1];") + '\n.file 1 "\\042); system(x); /*\\"'
    assert "system(" not in translate(text)


def test_a_translation_is_compiled_once_and_the_cache_stays_within_its_size(gpu, monkeypatch, tmp_path):
    def assembled(number):
        text = kernel(f"ld.param.u64 %rd1, [p]; st.global.u32 [%rd1], {number};")
        return assembler.assemble(text, "k", False, gpu.toolchain.device.library, Limits())

    monkeypatch.setenv("KERNELWRIGHT_HOME", str(tmp_path))
    first = assembled(1)
    monkeypatch.setattr(assembler, "_CACHE_BYTES", 2 * len(first) + 100)
    others = [assembled(2), assembled(3)]
    assert sorted(path.read_bytes() for path in (tmp_path / "cache/virtual-gpu").iterdir()) == sorted(others)
    monkeypatch.setattr(assembler, "run_compiler", None)
    assert assembled(3) == others[1] != first


@pytest.fixture(scope="module")
def samples(gpu):
    names = ("three_stages", "mbarrier_phases", "inline_ptx", "shuffle_scan", "tensor_cores", "warp_aggregated")
    sources = [read_source(next(GAUNTLET.glob(f"*/right/{name}.cu"))) for name in names]
    with closing(CubinCompiler(Target(80), (13, 0), BuildSettings())) as compiler:
        made = [compiler.compile(gpu.toolchain.describe(one), one.text, ["-lineinfo"])[0].ptx for one in sources]
    return [CALLS, CALLS, *(ptx.partition(".section")[0] for ptx in made)]


PIECES = [*'(){}[]<>,;:|@!+-_"\\/*\n\0é', "", "0", "-1", "99", "9" * 5000, "0f7F800000", "1e999", "/*", ".v4", ".b128"]
PIECES += [".pred", ".f16x2", ".s8", ".e4m3x2", ".tf32", ".param", ".const", ".local", ".reg", ".sat", ".rz", "%tid.x"]


def survivors(samples, seed, rounds):
    """The translations of those damaged copies that are not refused."""
    rng = random.Random(seed)
    cut = [re.findall(r"[.%]?\w+|\s+|.", sample) for sample in samples]
    everything = [token for tokens in cut for token in set(tokens)]
    for _ in range(rounds):
        tokens = rng.choice(cut).copy()
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(tokens))
            alike = [token for token in sorted(everything) if token[0] == tokens[at][:1]] or PIECES
            tokens[at : at + rng.choice([0, 1, 1, 1, 1, 2, 5])] = [rng.choice(rng.choice([PIECES, tokens, alike]))]
        try:
            yield translate("".join(tokens))
        except (PtxError, UnsupportedPtxError) as error:
            assert len(str(error)) < 6000  # noqa: PT017


def require_valid_cpp(codes):
    for code in codes:
        command = [find_compiler("cpp"), "-std=gnu++17", "-fsyntax-only", "-w", f"-I{MACHINE}", "-xc++", "-"]
        compiled = subprocess.run(command, input=code, text=True, capture_output=True, check=False)
        assert compiled.returncode == 0, compiled.stderr[:2000]


def test_damaged_ptx_is_refused_or_translated(samples):
    require_valid_cpp(map(translate, samples))
    assert 0 < len(list(survivors(samples, 0, 200))) < 200


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(1, 5))
def test_damaged_ptx_that_is_translated_compiles(samples, seed):
    require_valid_cpp(set(survivors(samples, seed, int(os.environ.get("FUZZ_ROUNDS", "3000")))))
