"""Null pointers, structs that hold pointers, arrays of pointers and returned pointers, from a script to a verdict."""

import pytest

from kernelwright.errors import OriginalError, ScriptError

soak = pytest.mark.soak

ROWS = """\
void scale(float **out, const float *const *x, const int *len, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < len[i]; j++) out[i][j] = 3 * x[i][j] + 1;
}
"""
ROWS_INPUTS = """\
n = dim(40)
lengths = rng.integers(1, 30, n).astype(np.int32)
x = [rng.standard_normal(k).astype(np.float32) for k in lengths]
input = [[np.zeros_like(row) for row in x], x, lengths, n]
expected = [[3 * row + 1 for row in x], None, None, None]
"""
TENSOR = """\
typedef struct { const signed char *q; float *gain; } Weights;
typedef struct { Weights w; float *planes[2]; const float *bias; float alpha; int n; double total; } Layer;
void apply(Layer *p) {
    p->total = 0;
    for (int i = 0; i < p->n; i++) {
        p->planes[1][i] = p->alpha * p->w.q[i] * p->w.gain[0] + p->planes[0][i] + (p->bias ? p->bias[i] : 0);
        p->total += p->w.q[i];
    }
}
"""
TENSOR_INPUTS = """\
n = dim(500)
w = {"q": rng.integers(-128, 128, n, dtype=np.int8), "gain": np.array([0.25], np.float32)}
planes = [rng.standard_normal(n).astype(np.float32), np.zeros(n, np.float32)]
input = [{"w": w, "planes": planes, "bias": None, "alpha": 1.0, "n": n, "total": 0}]
"""
FIND = """\
const int *find(const int *a, const int *b, int n) {
    for (int i = 0; i < n; i++) if (a[i] > b[i] + 80) return a + i;
    return 0;
}
"""
FIND_INPUTS = "n = dim(200)\ninput = [*rng.integers(0, 100, (2, n), dtype=np.int32), n]\n"


def as_cuda(code):
    """One thread does it all."""
    return code.replace("void ", "__global__ void ", 1).replace(") {\n", ") {\n    if (threadIdx.x) return;\n", 1)


def edited(code, old, new):
    assert old in code
    return code.replace(old, new)


def test_ragged_rows_are_judged_against_the_wider_build(verdict_on):
    # No length is ever negative.
    rewrite = edited(edited(ROWS, "j < len[i]", "j != len[i]"), "3 * x[i][j] + 1", "x[i][j] + 1 + 2 * x[i][j]")
    verdict = verdict_on(rewrite, ROWS, ROWS_INPUTS)
    assert verdict.accepted, str(verdict)
    assert "junk in the outputs" in verdict.detail
    assert "'out[]' within" in verdict.detail
    assert not verdict.warnings


ROW_MISTAKES = [
    ("x[i][j] + 1;", "x[i][j] + (i == 7 && j == 0 ? 2 : 1);", "wrong_output", "out[7][0] is "),
    ("out[i][j] =", "out[i][j] +=", "wrong_output", "junk in the outputs"),
    ("+ 1;\n", "+ 1;\n    if (n > 4) ((float *)x[4])[0] += 1;\n", "input_changed", "x[4][0] is "),
    ("+ 1;\n", "+ 1;\n    if (n > 2) out[2] = out[1];\n", "input_changed", "out[2] is now out[1]."),
    ("+ 1;\n", "+ 1;\n    out[0] = (float *)8;\n", "input_changed", "a pointer into none of the arguments"),
    ("3 * x[i][j]", "3 * x[i][j] + 0 * x[i][j + 1]", "crash out_of_bounds", ""),
    ("+ 1;\n", "+ 1;\n    if (n > 3) out[3][-1] = 0;\n", "out_of_bounds", "'out[3]'"),
]


@pytest.mark.parametrize(("old", "new", "reason", "words"), ROW_MISTAKES)
@pytest.mark.parametrize("suffix", ["c", pytest.param("cu", marks=soak)])
def test_a_mistake_in_one_row_is_found_and_named(verdict_on, suffix, old, new, reason, words):
    form, inputs = (as_cuda, ROWS_INPUTS + "problem_size = 1") if suffix == "cu" else (str, ROWS_INPUTS)
    verdict = verdict_on(form(edited(ROWS, old, new)), form(ROWS), inputs, suffix)
    assert verdict.reason in reason.split(), str(verdict)
    assert words in verdict.detail


@pytest.mark.parametrize("suffix", ["c", pytest.param("cu", marks=soak)])
def test_rows_past_the_fenced_ones_have_guards_too(verdict_on, suffix):
    form, inputs = as_cuda if suffix == "cu" else str, edited(ROWS_INPUTS, "dim(40)", "3000") + "problem_size = 1"
    verdict = verdict_on(
        form(edited(ROWS, "+ 1;\n", "+ 1;\n    out[1500][len[1500]] = 0;\n")), form(ROWS), inputs, suffix
    )
    assert "It wrote past the end of 'out[1500]'" in verdict.detail


@pytest.mark.parametrize(
    ("old", "new", "reason", "words"),
    [
        ("p->alpha * ", "", "wrong_output", "p->alpha"),
        ("p->planes[1][i] =", "p->planes[1][i] +=", "wrong_output", "junk in the outputs"),
        ("p->total = 0;", "p->total = 1;", "wrong_output", "p->total"),
        ("    }\n", "    }\n    p->w.gain[0] *= 2;\n", "input_changed", "p->w.gain[0] is 0.5"),
        ("    }\n", "    }\n    p->planes[0][0] *= 1.0000002f;\n", "input_changed", "p->planes[0][0] is"),
        ("    }\n", "    }\n    p->w.q += 1;\n", "input_changed", "p->w.q is now p->w.q + 1."),
        ("(p->bias ? p->bias[i] : 0)", "p->bias[i]", "crash", "p->bias=null"),
    ],
)
def test_a_mistake_within_a_struct_is_found_and_named(verdict_on, old, new, reason, words):
    verdict = verdict_on(edited(TENSOR, old, new), TENSOR, TENSOR_INPUTS)
    assert verdict.reason == reason, str(verdict)
    assert words in verdict.detail


@soak
def test_a_fixed_field_is_not_varied(verdict_on):
    inputs = edited(TENSOR_INPUTS, '"alpha": 1.0', '"alpha": fixed(1.0)')
    assert verdict_on(edited(TENSOR, "p->alpha * ", ""), TENSOR, inputs).accepted


def test_observe_and_expected_have_the_form_of_input(verdict_on):
    inputs = TENSOR_INPUTS + (
        "expected = [{'planes': [None, planes[0] + w['q'] / 4], 'total': w['q'].sum()}]\n"
        "def observe(p):\n"
        "    assert p['bias'] is None and len(p['w']['q']) == p['n']\n"
        "    return [p['planes'][1]]\n"
    )
    assert verdict_on(edited(TENSOR, "p->total = 0;", ""), TENSOR, inputs).accepted
    assert "overwrote a pointer" in verdict_on(edited(TENSOR, "    }\n", "    }\n p->w.gain++;"), TENSOR, inputs).detail
    with pytest.raises(OriginalError, match=r"`expected` disagrees.*p->planes\[\]\[\d+\], p->bias=null"):
        verdict_on(TENSOR, TENSOR, edited(inputs, "w['q'] / 4]", "w['q'] / 4 + 1]"))
    with pytest.raises(ScriptError, match="has no field 'totl'"):
        verdict_on(TENSOR, TENSOR, edited(inputs, "'total': w", "'totl': w"))


@pytest.mark.parametrize(
    ("new", "words"),
    [("return a + i + 1;", r"but should be a"), ("return b + i;", "Its return value is b"), ("return 0;", "is null")],
)
def test_a_returned_pointer_is_compared_by_array_and_offset(verdict_on, new, words):
    verdict = verdict_on(edited(FIND, "return a + i;", new), FIND, FIND_INPUTS)
    assert verdict.reason == "wrong_output", str(verdict)
    assert words in verdict.detail


def test_observe_gets_a_returned_pointer_as_an_index(verdict_on):
    keep = (
        "int *keep(int *y, const int *x, int n) { for (int i = 0; i < n; i++) if (x[i] > 50) *y++ = x[i]; return y; }"
    )
    branchless = edited(keep, "if (x[i] > 50) *y++ = x[i];", "{ *y = x[i]; y += x[i] > 50; }")
    inputs = "n = dim(200)\ninput = [np.zeros(n, np.int32), rng.integers(0, 100, n, dtype=np.int32), n]\n"
    inputs += "def observe(out, x, n, returned):\n    return [out[:returned], returned]\n"
    assert verdict_on(branchless, keep, inputs).accepted


@pytest.mark.parametrize("inputs", [FIND_INPUTS, None])
def test_a_pointer_into_the_originals_own_memory_is_refused(verdict_on, inputs):
    own = "int *copy(const int *a, const int *b, int n) { static int kept; kept = a[0] + b[0]; return &kept; }"
    with pytest.raises(OriginalError, match="return value points into none of its arguments") as raised:
        verdict_on(own, own, inputs)
    assert "docs/inputs.md#wrappers" in raised.value.hint


SWAP = """\
void order(double **m, int n) {
    for (int i = 0; i + 1 < n; i++)
        if (m[i][0] > m[i + 1][0]) { double *row = m[i]; m[i] = m[i + 1]; m[i + 1] = row; }
}
"""


def test_an_original_may_move_pointers(verdict_on):
    inputs = "n = dim(30)\ninput = [rng.random((n, 3)), n]\n"
    assert verdict_on(SWAP, SWAP, inputs).accepted
    assert "The pointer m[" in verdict_on(edited(SWAP, "i + 1 < n", "i + 2 < n"), SWAP, inputs).detail


VIEWS = """\
template <class T> struct Span { T *data; long size; };
struct Job { Span<const float> x; Span<float> *outs; int count; };
float &spread(const Job job, float *&cursor) {
    for (int k = 0; k < job.count; k++)
        for (long i = 0; i < job.outs[k].size; i++) job.outs[k].data[i] = job.x.data[i] * (k + 0.3f);
    *cursor++ = job.x.data[0];
    return job.outs[0].data[0];
}
"""
VIEWS_INPUTS = """\
n, count = dim(100), dim(5)
outs = [{"data": np.zeros(max(1, n - k), np.float32), "size": fixed(max(1, n - k))} for k in range(count)]
input = [{"x": {"data": rng.random(n, np.float32), "size": n}, "outs": outs, "count": count}, np.zeros(2, np.float32)]
"""


@soak
def test_cpp_templates_references_and_structs_by_value(verdict_on):
    code = VIEWS
    assert verdict_on(code, code, VIEWS_INPUTS, "cpp").accepted
    wrong = verdict_on(edited(code, "(k + 0.3f)", "(k == 2 ? 0 : k + 0.3f)"), code, VIEWS_INPUTS, "cpp")
    assert "job.outs[2].data[0] is 0.0" in wrong.detail


@soak
def test_a_constant_may_hold_pointers(verdict_on):
    code = """\
__constant__ const float *tables[3];
__global__ void k(float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = tables[0][i] - tables[1][i] + (tables[2] ? 1 : 0);
}
"""
    inputs = "n = dim(300)\ninput = [np.zeros(n, 'f'), n]\nconstants = {'tables': [rng.random(n, 'f') for _ in 'ab']}\n"
    assert verdict_on(code, code, inputs, "cu").accepted
    assert verdict_on(edited(code, "tables[1]", "tables[0]"), code, inputs, "cu").reason == "wrong_output"


@soak
def test_a_launcher_takes_a_struct_a_list_and_a_null_stream(verdict_on):
    code = """\
struct Batch { float **rows; const float *bias; int count, n; };
__global__ void shift(Batch b) {
    for (int j = threadIdx.x; j < b.n; j += 32) b.rows[blockIdx.x][j] += b.bias ? b.bias[j] : 1;
}
float **run(Batch b, cudaStream_t stream) { shift<<<b.count, 32, 0, stream>>>(b); return b.rows + 1; }
"""
    inputs = "m, n = dim(9), dim(70)\n"
    inputs += "input = [{'rows': list(rng.random((m, n), 'f')), 'bias': None, 'count': m, 'n': n}, None]\n"
    verdict = verdict_on(code, code, inputs, "cu", kernel="run")
    assert verdict.accepted, str(verdict)
    wrong = verdict_on(edited(code, "b.rows + 1", "b.rows"), code, inputs, "cu", kernel="run")
    assert "is b.rows, but should be b.rows + 1" in wrong.detail


@pytest.mark.parametrize(
    ("suffix", "code"),
    [
        ("c", "void k(float *out, float *copy, const float *x, int n) { for (int i = 0; i < n; i++) BODY }"),
        pytest.param(
            "cl",
            "kernel void k(global float *out, global float *copy, global const float *x, int n) "
            "{ int i = get_global_id(0); if (i < n) BODY }",
            marks=soak,
        ),
    ],
)
def test_an_optional_output_may_be_null(verdict_on, suffix, code):
    original = code.replace("BODY", "{ out[i] = x[i] + (copy ? 1 : 2); if (copy) copy[i] = x[i]; }")
    inputs = "n = dim(300)\ninput = [np.zeros(n, 'f'), None, rng.random(n, 'f'), n]\n"
    inputs += "expected = [input[2] + 2, None, None, None]\n"
    verdict = verdict_on(original, original, inputs, suffix)
    assert verdict.accepted, str(verdict)
    assert not any("copy" in warning for warning in verdict.warnings)


@soak
@pytest.mark.parametrize("kind", ["cuComplex", "float2"])
def test_complex_numbers_stay_complex_in_observe_and_have_a_wider_build(verdict_on, kind):
    code = f"""\
#include <cuComplex.h>
__global__ void turn({kind} *out, const {kind} *x, {kind} w, int n) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = cuCmulf(cuCmulf(x[i], w), w);
}}
"""
    inputs = """\
n = dim(300)
x = (rng.random(n) + 1j * rng.random(n)).astype(np.complex64)
input = [np.zeros_like(x), x, 0.6 + 0.7j, n]
expected = [x * (0.6 + 0.7j) ** 2, None, None, None]
def observe(out, x, w, n):
    assert out.dtype.kind == w.dtype.kind == "c" and out.shape == (n,)
    return [out]
"""
    verdict = verdict_on(edited(code, "cuCmulf(x[i], w), w", "cuCmulf(w, w), x[i]"), code, inputs, "cu")
    assert verdict.accepted, str(verdict)
    assert not any("no wider-precision build" in warning for warning in verdict.warnings)


def test_an_observe_that_fails_on_untouched_outputs_rejects_them(verdict_on):
    inputs = "n = dim(500)\ninput = [np.zeros(n, 'f'), rng.random(n, 'f') + 1, n]\n"
    inputs += "def observe(out, x, n):\n    return [out[np.flatnonzero(out)[0] :]]\n"
    assert verdict_on("void scale(float *out, const float *x, int n) {}", inputs=inputs).reason == "wrong_output"


def test_a_pointer_that_never_varies_is_no_test(verdict_on):
    first = edited(FIND, "a[i] > b[i] + 80", "a[i] == a[0]")
    with pytest.raises(OriginalError, match=r"cannot fail.*The return value is a in every test"):
        verdict_on(first, first, FIND_INPUTS)


@soak
def test_rows_that_are_each_sorted_stay_so(verdict_on):
    largest = """\
void top(int *out, const int *const *rows, const int *len, int n) {
    for (int i = 0; i < n; i++) {
        out[i] = rows[i][0];
        for (int j = 1; j < len[i]; j++) if (rows[i][j] > out[i]) out[i] = rows[i][j];
    }
}
"""
    inputs = "n = dim(60)\nlengths = rng.integers(1, 30, n).astype(np.int32)\n"
    inputs += "rows = [np.sort(rng.integers(0, 9999, k, np.int32)) for k in lengths]\n"
    inputs += "input = [np.zeros(n, np.int32), rows, fixed(lengths), n]\n"
    verdict = verdict_on(edited(largest, "j = 1", "j = len[i] - 1"), largest, inputs)
    assert verdict.accepted, str(verdict)


BLOCKS = """\
#include <stdint.h>
typedef struct { _Float16 d; int8_t qs[32]; } block;
void dot(float *s, const void *vx, const void *vy, int n) {
    const block *x = vx, *y = vy;
    float total = 0;
    for (int i = 0; i < n; i++) {
        int sum = 0;
        for (int j = 0; j < 32; j++) sum += x[i].qs[j] * y[i].qs[j];
        total += sum * (float)x[i].d * (float)y[i].d;
    }
    *s = total;
}
"""
BLOCKS_INPUTS = """\
n = dim(800)
x, y = (np.zeros(n, [("d", np.float16), ("qs", np.int8, 32)]) for _ in range(2))
for blocks in (x, y):
    blocks["d"], blocks["qs"] = rng.uniform(0.001, 0.1, n), rng.integers(-127, 128, (n, 32))
input = [np.zeros(1, np.float32), x, y, n]
"""


@pytest.mark.parametrize(
    ("old", "new", "is_right"),
    [
        pytest.param("int i = 0; i < n; i++", "int i = n; i--;", True, marks=soak),
        ("= total;", "= total * 1.0003f;", False),
    ],
)
def test_a_blocks_half_scale_does_not_widen_a_float_sums_tolerance(verdict_on, old, new, is_right):
    verdict = verdict_on(edited(BLOCKS, old, new), BLOCKS, BLOCKS_INPUTS)
    assert verdict.accepted == is_right, str(verdict)
    assert not any("inaccurate" in warning for warning in verdict.warnings)


@pytest.mark.parametrize(
    ("old", "new", "words"), [pytest.param("", "", "", marks=soak), ("r->total = 0;", "", "junk in the outputs")]
)
def test_junk_goes_into_a_structs_outputs_and_not_its_sizes(verdict_on, old, new, words):
    code = """\
typedef struct { int length; int *at; } Row;
typedef struct { Row *rows; long total; } Graph;
void add(Graph *r, const int *x, int n) {
    r->total = 0;
    for (int i = 0; i < n; i++) for (int j = 0; j < r->rows[i].length; j++) r->total += x[r->rows[i].at[j]];
}
"""
    inputs = "n = dim(40)\nrows = [{'length': k, 'at': rng.integers(0, n, k, 'i')} for k in rng.integers(0, 3, n)]\n"
    inputs += "input = [{'rows': rows, 'total': 0}, rng.integers(1, 99, n, 'i'), n]\n"
    verdict = verdict_on(edited(code, old, new), code, inputs, seed=1)
    assert (verdict.accepted, words in verdict.detail) == (not old, True), str(verdict)
    assert not verdict.warnings


@soak
def test_a_candidate_may_rename_the_fields(verdict_on):
    code = (
        "struct V { float *data; int n; };\n__global__ void k(V v) { if (threadIdx.x < v.n) v.data[threadIdx.x] *= 2; }"
    )
    inputs = "n = dim(30, at_most=32)\ninput = [{'data': rng.random(n, 'f'), 'n': n}]"
    assert verdict_on(code.replace("data", "values"), code, inputs, "cu").accepted


@soak
def test_a_class_may_have_bases_and_private_fields(verdict_on):
    code = """\
struct Tag {};
struct Pair { float x, y; };
struct Sized : Tag { int n; };
class View : public Sized { Pair *at; public: float &x(int i) const { return at[i].x; } };
void k(const View &v) { for (int i = 0; i < v.n; i++) v.x(i) *= 2; }
"""
    inputs = "n = dim(100)\ninput = [{'n': n, 'at': rng.random((n, 2), 'f')}]"
    assert verdict_on(code, code, inputs, "cpp").accepted
    assert "v.at[0].x is" in verdict_on(edited(code, "*= 2", "*= 3"), code, inputs, "cpp").detail


@soak
def test_an_array_may_be_passed_by_reference(verdict_on):
    code = "void k(float (&y)[8], const float (&x)[2][8]) { for (int i = 0; i < 8; i++) y[i] = x[0][i] - x[1][i]; }"
    assert verdict_on(code, code, None, "cpp").accepted


def test_bfloat16_may_be_given_for_its_bits(verdict_on):
    dot = """#include <stdint.h>
#include <string.h>
typedef struct { uint16_t bits; } bf16;
static float up(uint32_t bits) { float f; bits <<= 16; memcpy(&f, &bits, 4); return f; }
void dot(float *sum, const bf16 *x, const uint16_t *y, int n) {
    float total = 0;
    for (int i = 0; i < n; i++) total += up(x[i].bits) * up(y[i]);
    *sum = total;
}"""
    inputs = "import ml_dtypes\nn = dim(300)\nx, y = rng.random((2, n)).astype(ml_dtypes.bfloat16)\n"
    inputs += "input = [np.zeros(1, np.float32), x, y, n]"

    assert verdict_on(edited(dot, "i = 0; i < n; i++", "i = n - 1; i >= 0; i--"), dot, inputs).accepted
    assert verdict_on(edited(dot, "up(y[i])", "up(y[i] & 0x7fff)"), dot, inputs).reason == "wrong_output"
