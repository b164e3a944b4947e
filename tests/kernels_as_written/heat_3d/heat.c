#define N 24
#if defined(USE_FLOAT)
typedef float real;
#elif defined(USE_LONG)
typedef long double real;
#else
typedef double real;
#endif

inline void heat_3d(real out[N][N][N], const real in[N][N][N]) {
    for (int i = 1; i < N - 1; i++)
        for (int j = 1; j < N - 1; j++)
            for (int k = 1; k < N - 1; k++) out[i][j][k] = in[i][j][k] + 0.125 * (in[i + 1][j][k] + in[i][j - 1][k] + in[i][j][k + 1]);
}
