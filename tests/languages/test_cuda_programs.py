"""Whole programs, written for nvcc, compile with only NVRTC and the host's preprocessor."""

import re
from contextlib import ExitStack, closing
from dataclasses import dataclass

import pytest
from support import GAUNTLET

from kernelwright.errors import CandidateError, SetupError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import Source, read_source
from kernelwright.languages.cuda import cubin_compiler, expansion
from kernelwright.languages.cuda.nvrtc import Nvrtc
from kernelwright.languages.cuda.target import Target
from kernelwright.languages.preprocess import Preprocessor
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.sandbox.tools import find_compiler

MAIN = """
int main() {
    float *d;
    cudaMalloc(&d, 1'024 * sizeof(float));
    k<<<1, 64>>>(d, 64);
    return cudaDeviceSynchronize();
}
"""


@dataclass
class Program:
    text: str
    flags: tuple = ()
    name: str = "k"


def program(before, body="a[i] = n;", headers="", flags="", after=MAIN):
    includes = "".join(f"#include <{name}>\n" for name in headers.split())
    kernel = f"__global__ void k(float *a, int n) {{\n    int i = threadIdx.x;\n    {body}\n}}\n"
    return Program(f"{includes}{before}\n{kernel}{after}", tuple(flags.split()))


HOST_HEADERS = """
algorithm any array atomic bitset cassert cctype cerrno cfenv cfloat chrono cinttypes climits cmath complex
condition_variable csignal cstdarg cstddef cstdint cstdio cstdlib cstring ctime deque exception filesystem fstream
functional future iomanip iostream iterator limits list map memory mutex numeric optional queue random regex set sstream
stack stdexcept string string_view thread tuple type_traits unordered_map unordered_set utility valarray variant vector
"""
POSIX_HEADERS = """
ctype.h dirent.h dlfcn.h errno.h fcntl.h fenv.h getopt.h inttypes.h libgen.h malloc.h memory.h omp.h pthread.h sched.h
semaphore.h setjmp.h signal.h stdarg.h stdbool.h strings.h sys/mman.h sys/param.h sys/resource.h sys/stat.h sys/time.h
sys/types.h sys/wait.h time.h unistd.h wchar.h
"""
TOOLKIT_HEADERS = """
cuda.h cuda_runtime.h cublas_v2.h cublasLt.h cudnn.h cufft.h cusparse.h curand.h curand_kernel.h cuda_profiler_api.h
nvtx3/nvToolsExt.h nvToolsExt.h nvml.h thrust/device_vector.h thrust/sort.h thrust/iterator/zip_iterator.h cub/cub.cuh
cub/device/device_reduce.cuh device_functions.h cuda_occupancy.h vector_types.h
sm_20_atomic_functions.h crt/host_defines.h
"""
QUICK = {
    "standard headers": program("using namespace std;\nusing namespace std::chrono;", headers=HOST_HEADERS),
    "POSIX headers": program(
        "struct Clock { timeval began; timespec more; pthread_t who; __device__ static int unit() { return 1; } };",
        "int read = 1, index = 2, time = 3, stat = 4; ssize_t s = MIN(n, EINVAL); off_t o = Clock::unit();\n"
        "int64_t w = 0; a[i] = read + index + time + stat + s + o + w + CLOCKS_PER_SEC;",
        POSIX_HEADERS,
    ),
    "toolkit headers": program(
        """using namespace thrust;
        cublasHandle_t handle;
        __global__ void seed(curandState *states) { curand_init(1, threadIdx.x, 0, states + threadIdx.x); }
        float total(thrust::device_vector<float> &v) { nvtxRangePushA("}");
        return thrust::reduce(v.begin(), v.end()); }""",
        headers=TOOLKIT_HEADERS,
    ),
    "host variables that share names with the kernel's": program(
        """static std::vector<float> x;
        cudaEvent_t start, stop;
        const dim3 block(16, 16);
        const std::string title = std::to_string(4);
        const std::map<int, int> table = {{1, 2}};
        const int size = atoi("4");
        static const auto began = std::chrono::steady_clock::now();
        typedef std::chrono::steady_clock timer;
        struct options { std::filesystem::path file; };
        using std::cout;
        const char *label(std::ostream &to);""",
        "int x = 1, start = 2, block = 3, title = 4, table = 5, size = 6, began = 7, timer = 8, options = 9;\n"
        "int cout = 1, label = 2;\n"
        "a[i] = x + start + block + title + table + size + began + timer + options + cout + label;",
        "vector string map chrono iostream filesystem",
    ),
    "structs for both sides": program(
        """struct Buffer {
            float *data; int bits : (2 + 1); float (*act)(float);
            cudaStream_t stream = nullptr; cudaEvent_t done; FILE *log;
            std::vector<float> host; std::string name;
            Buffer() = default;
            explicit Buffer(size_t n) : host(n), name{"b"} { cudaMalloc(&data, n); }
            void print(std::ostream &to) const;
            template <class F> void each(F f) { std::for_each(host.begin(), host.end(), f); }
            friend std::ostream &operator<<(std::ostream &to, const Buffer &b) { return to << b.name; }
            __host__ void upload() { cudaMemcpy(data, host.data(), 4, cudaMemcpyHostToDevice); }
        public:
            __host__ __device__ float at(int i) const { return data[i] + bits; }
            static constexpr int size() { return 3; }
            static const int width = 4;
        };
        void Buffer::print(std::ostream &to) const { to << *this; }
        struct __align__(16) Four { __align__(8) float v[4]; };
        typedef struct __align__(8) { float x, y; } Two;
        static_assert(sizeof(Buffer) == 104 && alignof(Four) == 16 && offsetof(Two, y) == 4, "");""",
        "a[i] = ((Buffer *)a)->at(n) + Buffer::size() + Buffer::width + ((Four *)a)->v[1] + ((Two *)a)->y;",
        "vector string iostream algorithm",
    ),
    "members that only the host can use": program(
        """struct Plan {
            std::function<void()> then; int n;
            std::chrono::steady_clock::time_point began;
            inline static std::string name = "plan";
            cublasHandle_t handle;
            __device__ static int width() { return 3; }
        };
        namespace config { const int N = 4; const std::string s = "a"; }""",
        "int s = config::N; a[i] = Plan::width() + s;",
        "chrono functional string cublas_v2.h",
    ),
    "macros, templates and lambdas": program(
        """#define HD __host__ __device__ __forceinline__
        #define T float
        #define TIMED(name) void name() { auto t = std::chrono::steady_clock::now(); (void)t; }
        #define UNARY(name, formula) HD T name(T x) { return formula; }
        #define TWICE(x) (2 * (x))
        #define STEPS TWICE(HALF)
        constexpr int HALF = 2;
        TIMED(warm) UNARY(square, x * x)
        template <class F> double timed(F &&f) { f(); return 0; }
        auto report = [](int x) { std::cout << x << '{' << R"x(
        } " )x"; };
        HD T checked(T x) {
        #ifndef __CUDA_ARCH__
            if (x < 0) throw std::runtime_error("negative");
        #endif
            return x;
        }
        constexpr void raise(int &x) { if (x > 9) { asm volatile("// returning"); return; } x++; }
        __host__ constexpr int cube(int x) { return x * x * x; }
        const float weights[] = {1, 2, 3, 4};""",
        "auto f = [=](T x) { return square(x) + cube(n); }; raise(n);\n#pragma unroll STEPS\n"
        "for (int j = 0; j < n; j++) a[j] = checked(f(weights[j % 4]));\n"
        'if (n) { asm volatile("// returning"); return; }',
        "chrono iostream stdexcept cuda_fp16.h",
    ),
    "other kernels": program(
        """__global__ void broken(float *a) { a[0] = nothing; }
        __global__ void parent(float *a) { broken<<<1, 1>>>(a); cudaDeviceSynchronize(); }
        texture<float, 2> old;
        __device__ float fetch() { return tex2D(old, 0, 0) + __shfl_down(1, 1); }"""
    ),
    "C's names with no include": program(
        "struct P { int x, y; };",
        """uint u = UINT_MAX; ushort s = USHRT_MAX; ulong l = ULONG_MAX; ssize_t z = SSIZE_MAX;
        ptrdiff_t d = PTRDIFF_MIN;
        int_fast32_t f = INT_FAST32_MAX; uint_least8_t b = UINT8_MAX;
        intmax_t m = INT64_C(1) << 40; uintptr_t p = SIZE_MAX;
        size_t *same = (uint64_t *)a; float v[2]; memset(v, 0, sizeof v);
        memcpy(a, v, offsetof(P, y)); assert(a != NULL);
        static_assert(INT64_MIN < 0 && UINT32_MAX + 1 == 0 && UINT16_MAX + 1 == 65536 && LONG_MAX == INT64_MAX, "");
        a[i] = u + s + l + z + d + f + b + m + p + *same + M_PI + M_PIf + HUGE_VALF + CHAR_MAX
            + SCHAR_MIN + RAND_MAX;""",
        after="",
    ),
    "limits and formats": program(
        "#if UINTPTR_MAX != UINT64_MAX || FLT_MANT_DIG != 24 || !defined(M_PI)\n#error\n#endif",
        'printf("%" PRId64 " %" PRIu32 " %" PRIxPTR, int64_t(n), 1u, uintptr_t(a)); a[i] = FLT_TRUE_MIN + DBL_MAX_EXP;',
        "inttypes.h float.h",
    ),
    "std's mathematics": program(
        "",
        """float x = a[i]; std::size_t s = std::min<std::size_t>(n, 4); std::int64_t w = std::max(int64_t(n), 0L);
        static_assert(sizeof(std::sqrt(x)) == 4 && sizeof(std::sqrt(n)) == 8 && sizeof(std::fmax(x, x)) == 4, "");
        a[i] = std::clamp(x, 0.f, 1.f) + std::max({x, 1.f, 2.f}) + std::abs(x) + std::abs(n)
            + std::sqrt(n) + std::pow(x, 2)
            + std::pow(x, 2.0) + std::fmax(x, 0) + std::atan2(x, 1) + std::log1p(x)
            + std::isfinite(x) + std::isnormal(x)
            + std::fpclassify(x) + std::lround(x) + std::fma(x, 2, 1) + std::numeric_limits<float>::lowest() + s + w
            + std::ldexp(x, 2) + std::copysign(1, x) + std::hypot(x, x) + pow(2, n) + log2(n)
            + isnan(x) + std::signbit(x);
        std::memcpy(a, &x, 4); std::printf("%f", x);""",
        "algorithm cmath cstdint cstdio cstring limits",
    ),
    "using namespace std": program(
        "using namespace std;\nstruct array { float x; };\n"
        "__device__ float clamp(float x) { return min(max(x, 0.f), 1.f); }",
        """array v{a[i]}; int size = 1, count = 2; float x = sqrt(v.x), y = abs(x); swap(x, y);
        pair<int, float> p{n, x};
        a[i] = clamp(p.second) + min(n, 1) + max<long>(n, 2) + numeric_limits<float>::max() + is_same<int, long>::value
            + (size < count) + exp(y);""",
        "algorithm cmath iostream limits",
    ),
    "GNU's extensions": program(
        "",
        """typeof(n) m = __builtin_popcount(n) + __builtin_ctz(n) + __builtin_clzll(n); unsigned __int128 w = n; w *= w;
        __builtin_memcpy(a, &m, 4); if (__builtin_expect(n, 0)) a[i] = __builtin_inff()
            + __builtin_sqrtf(a[1]) + (long)(w >> 64);""",
    ),
    "half through bfloat16": program("", "half h = __float2half(a[i]); a[i] = h + h;", "cuda_bf16.h"),
    "flags": program(
        "#ifdef GONE\n#error\n#endif\ntemplate <class V> concept Small = sizeof(V) <= 4;",
        "a[i] = T * Small<float>; assert(undeclared);",
        "cuda_fp16.h",
        "-DT=3 -DGONE -UGONE -DNDEBUG -std=gnu++20 -Wall -g -O3 -m64 -fopenmp -march=native "
        "-Xcompiler -fPIC -lm -Xptxas -v",
    ),
}
STDINT = "stdint.h cstdint cfloat"
SLOW = {
    "everything at once": program("using namespace std;", "a[i] = max(n, 1) + sqrt(n);", "bits/stdc++.h"),
    "C's complex numbers for the host": program("", headers="complex.h tgmath.h"),
    "an old standard": program("", "register int r = n; a[i] = std::is_same<int, int>::value + r;", flags="-std=c++11"),
    "traits": program(
        """template <class T, std::enable_if_t<std::is_floating_point_v<T>, int> = 0> __device__ T id(T &&x) {
            return std::forward<T>(x);
        }
        template <std::size_t... I> __device__ int sum(std::index_sequence<I...>) { return (I + ...); }
        template <class T> struct Wide : std::false_type {};
        template <> struct Wide<double> : std::true_type {};""",
        "std::conditional_t<Wide<double>::value, double, float> x = id(1.f) + sum(std::make_index_sequence<3>{});\n"
        "typename std::remove_reference<decltype(*a)>::type y = std::move(x); a[i] = std::exchange(y, 1.f);",
        "type_traits utility",
    ),
    "arrays and tuples": program(
        "constexpr std::array<int, 3> taps{1, 2, 3};\n"
        "__device__ std::tuple<int, float> two(int n) { return {n, 1.f}; }",
        """auto [x, y] = two(n); std::array<float, 2> v = {1, 2}; auto p = std::make_pair(x, y);
        std::tie(x, y) = two(2);
        auto [first, second] = v; std::swap(v[0], v[1]); std::optional<int> o = n; auto own = taps;
        a[i] = std::get<0>(v) + std::get<1>(two(1)) + p.first + own[n]
            + std::tuple_size<decltype(v)>::value + first + *o
            + std::size(v) + *std::begin(v);""",
        "array tuple utility optional",
    ),
    "complex numbers": program(
        "using C = std::complex<float>;",
        "C z(a[0], a[1]); z = std::exp(z * std::conj(z)) + std::polar(1.f, a[2]) + std::pow(z, 2.f);\n"
        "a[i] = std::abs(z) + std::norm(z) + z.real() + std::sqrt(a[3]) + std::abs(n);",
        "complex",
    ),
    "complex numbers, unqualified": program(
        "using namespace std;", "complex<double> z(a[0], 1); a[i] = abs(sqrt(z)) + sqrt(a[1]) + real(z);", "complex"
    ),
    "functors and algorithms": program(
        "template <class F> __device__ float fold(float *a, F f) { return f(a[0], a[1]); }",
        """float v[4]; std::fill(v, v + 4, 1.f); std::copy(a, a + 2, v); std::iota(v, v + 2, 0);
        a[i] = fold(a, std::plus<float>()) + fold(a, std::multiplies<>{}) + std::greater<int>()(n, 1) + std::gcd(n, 6)
            + std::accumulate(v, v + 4, 0.f) + *std::max_element(v, v + 4) + *std::lower_bound(a, a + n, 1.f);""",
        "functional algorithm numeric",
    ),
    "C++20": program(
        "template <std::floating_point T> __device__ T half_of(T x) { return x / 2; }",
        "std::span<float> s(a, n); a[i] = half_of(s[0]) + std::bit_cast<float>(n) + std::numbers::pi_v<float>"
        " + std::popcount(1u) + std::lerp(a[0], a[1], .5f);",
        "bit concepts numbers span cmath",
        "-std=c++20",
    ),
    "a specialisation in std": program(
        """struct Fixed { int v; };
        namespace std {
        template <> struct numeric_limits<Fixed> { static constexpr Fixed max() { return {7}; } };
        }""",
        "a[i] = std::numeric_limits<Fixed>::max().v;",
        "limits",
    ),
    "cooperative groups": program(
        "namespace cg = cooperative_groups;",
        "auto warp = cg::tiled_partition<32>(cg::this_thread_block()); uint64_t w = warp.shfl(uint64_t(n), 0);\n"
        "a[i] = cg::reduce(warp, a[i], cg::plus<float>()) + cg::inclusive_scan(warp, n) + w + CUDART_INF_F;",
        "cooperative_groups.h math_constants.h",
    ),
    "a switch for NVIDIA's headers": program(
        "#define __CUDA_NO_HALF_OPERATORS__\n#include <cuda_fp16.h>\n"
        "__device__ half operator+(const half &x, const half &y) { return __hadd(x, y); }",
        "a[i] = __half2float(__float2half(1) + __float2half(a[i]));",
    ),
}
_BLOCK_REDUCE = """using Reduce = cub::BlockReduce<float, 64>; __shared__ Reduce::TempStorage room;
    a[i] = Reduce(room).Sum(i < n ? a[i] : -INFINITY);"""
LIBRARIES = {
    "cub/cub.cuh": _BLOCK_REDUCE,
    "cub/block/block_reduce.cuh": _BLOCK_REDUCE,
    "mma.h": """using namespace nvcuda; wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
        wmma::fill_fragment(c, 0.f); wmma::store_matrix_sync(a, c, 16, wmma::mem_row_major);""",
    "cuda_pipeline.h": """__shared__ float s[64]; __pipeline_memcpy_async(s + i, a + i, 4); __pipeline_commit();
        __pipeline_wait_prior(0); a[i] = s[n];""",
    "cuda/pipeline": """__shared__ float s[64]; auto p = cuda::make_pipeline(); p.producer_acquire();
        cuda::memcpy_async(s + i, a + i, sizeof(float), p); p.producer_commit(); p.consumer_wait(); a[i] = s[n];""",
    "cuda/barrier": """__shared__ cuda::barrier<cuda::thread_scope_block> b; if (!i) init(&b, 64); __syncthreads();
        b.arrive_and_wait();""",
    "cuda/atomic": """cuda::atomic_ref<cuda::std::uint64_t, cuda::thread_scope_device> r(*(uint64_t *)a);
        r.fetch_add(1, cuda::std::memory_order_relaxed);""",
    "cooperative_groups.h cooperative_groups/memcpy_async.h": """__shared__ float s[64];
        auto b = cooperative_groups::this_thread_block(); cooperative_groups::memcpy_async(b, s, a, sizeof s);
        cooperative_groups::wait(b); a[i] = s[n];""",
    "cuda_fp8.h": "a[i] = float(__nv_fp8_e4m3(a[i]));",
}
for header, use in LIBRARIES.items():
    body = use + " a[n] += FLT_MAX + uint32_t(n) + std::int64_t(n);"
    SLOW[f"{header} alone"] = program("", body, f"{STDINT} {header}", after="")
    SLOW[f"{header} first"] = program("", body, f"{header} {STDINT}", after="")
    SLOW[f"{header} in a program"] = program("", body, f"{STDINT} {header} map")


@pytest.fixture(scope="module")
def build():
    with ExitStack() as cleanup, pytest.MonkeyPatch.context() as patch:
        patch.setattr(cubin_compiler, "find_nvcc", lambda: None)
        compilers = {}

        def built(program, *more_flags):
            settings = BuildSettings(flags=program.flags)
            if program.flags not in compilers:
                made = cubin_compiler.CubinCompiler(Target(80), (13, 0), settings)
                compilers[program.flags] = cleanup.enter_context(closing(made))
            source = Source(program.text, "cuda", "mine.cu")
            kernel = Kernel(source, Preprocessor(settings, Target(80).predefined).describe(source, program.name))
            return compilers[program.flags].compile(kernel, program.text, more_flags)[0]

        yield built


@pytest.fixture
def outputs(monkeypatch):
    """What NVRTC made, or None where it failed."""
    made, real = [], Nvrtc.compile

    def compile(*arguments, **options):
        made.append(None)
        made[-1] = real(*arguments, **options)
        return made[-1]

    monkeypatch.setattr(Nvrtc, "compile", compile)
    return made


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.soak) for name in SLOW)])
def test_it_needs_no_toolkit(build, name):
    assert build({**QUICK, **SLOW}[name]).binary.startswith(b"\x7fELF")


@pytest.mark.soak
def test_the_gauntlet_needs_no_toolkit(build):
    paths = sorted(path for path in GAUNTLET.rglob("*.cu") if "wrong" not in path.parts)
    paths = [path for path in paths if not path.relative_to(GAUNTLET).parts[0].startswith("launcher_")]
    assert paths
    for path in paths:
        build(Program(read_source(path).text, name=None))


def test_a_plain_kernel_is_compiled_once_as_it_is_written(build, outputs, monkeypatch):
    monkeypatch.setattr(expansion.Expander, "expand", None)
    build(program("", "a[i] = fminf(INFINITY, FLT_MAX) + uint32_t(n);", STDINT, after=""))
    assert len(outputs) == 1


def test_a_template_is_named_with_macros_and_keeps_its_constants(build):
    text = """#include <map>
    #define WIDTH 4
    namespace filters { __constant__ float gain[2];
    template <class T, int N> __global__ void __launch_bounds__(64) k(T *a, int n) { a[n] = N * gain[1]; } }
    std::map<int, int> table;"""
    cubin = build(Program(text, name="k<float, WIDTH>"))
    assert ("IfLi4E" in cubin.entry, len(cubin.symbols), cubin.max_threads) == (True, 1, 64)


def test_headers_are_found_by_flag_and_may_hold_host_code(build, write):
    text = """#pragma once
    #include <cublas_v2.h>
    #include <sstream>
    inline void check(cublasStatus_t status) { std::ostringstream() << status; }
    __device__ inline int scaled(int x) { return T * x; }"""
    header = write("include/cuda_helpers.h", text)
    build(program("", "a[i] = scaled(n);", "cuda_helpers.h cuda_helpers.h", f"-DT=3 -I{header.parent}"))


def test_a_c_compiler_is_enough(build, monkeypatch):
    def only_c(language="c"):
        if language != "c":
            raise SetupError("No compiler found.")
        return find_compiler()

    monkeypatch.setattr(expansion, "find_compiler", only_c)
    build(program("static std::vector<int> all;", "a[i] = std::min(n, 1'000);", "vector unistd.h"))


@pytest.mark.parametrize("after", ["", MAIN], ids=["as written", "without host code"])
def test_line_information_names_the_users_lines(build, outputs, after):
    before = "#define STEPS 2\n" + "\n" * 20
    made = program(before, "\n#pragma unroll STEPS\nfor (int j = 0; j < n; j++)\na[j] = 7;", "cstdio", after=after)
    build(made, "-lineinfo")
    ptx = outputs[-1].ptx
    file, line = re.findall(r"\.loc\s+(\d+) (\d+)", ptx.partition("st.global")[0])[-1]
    assert made.text.splitlines()[int(line) - 1] == "a[j] = 7;"
    assert re.search(rf'\.file\s+{file} "[^"]*mine\.cu"', ptx)


@pytest.mark.parametrize(
    ("before", "body", "said"),
    [
        ("", "a[i] = typo; // here", "typo"),
        ("const int size = atoi(0);", "int size = 1; a[i] = size + typo; // here", "typo"),
        ("const float gain = typo; // here", "a[i] = gain;", "typo"),
        ("constexpr int abs(short x) { return typo; } // here", "a[i] = abs(short(n));", "typo"),
        ("template <class T> struct S { T v; };\ntemplate <> struct S<int> { typo v; }; // here", "S<int> s;", "typo"),
        ("struct S { typo unused; static const int N = 1; }; // here", "a[i] = S::N;", "typo"),
        ("struct S { std::typo v; }; // here", "a[i] = S().v;", "typo"),
        ("float on_host(float x) { return x; }", "a[i] = on_host(1); // here", "on_host"),
        ("", "std::cout << n; // here", "cout"),
        ('static_assert(sizeof(int) == 8, "narrow"); // here', "", "narrow"),
        ('#include "config.h" // here', "", "config.h"),
        ("#error unfinished // here", "", "unfinished"),
    ],
)
def test_a_mistake_is_reported_at_its_line_and_alone(build, before, body, said):
    made = program(f"static std::map<int, int> table;\n{before}", body, "map iostream")
    line = next(number for number, text in enumerate(made.text.splitlines(), 1) if text.endswith("// here"))
    with pytest.raises(CandidateError) as caught:
        build(made)
    (error,) = [text for text in caught.value.message.splitlines() if "error:" in text]
    assert caught.value.reason == "compile_error"
    assert re.match(rf"mine\.cu[(:]{line}\b.*{said}", error)
