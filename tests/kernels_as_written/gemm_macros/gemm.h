#ifndef GEMM_H
#define GEMM_H
#if !defined(MINI_DATASET) && !defined(SMALL_DATASET)
#define SMALL_DATASET
#endif
#if !defined(NI) && !defined(NJ) && !defined(NK)
#ifdef MINI_DATASET
#define NI 20
#define NJ 25
#define NK 30
#else
#define NI 60
#define NJ 70
#define NK 80
#endif
#endif
#ifdef DATA_TYPE_IS_FLOAT
#define DATA_TYPE float
#define SCALAR_VAL(x) x##f
#else
#define DATA_TYPE double
#define SCALAR_VAL(x) x
#endif
#define ARRAY_2D(name, rows, cols) name[rows + 0][cols + 0]
#endif
