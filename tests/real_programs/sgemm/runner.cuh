#pragma once
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <fstream>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#define TILES(extent, side) (((extent) + (side)-1) / (side))

// Defined with the benchmark's main.
void fillRandomly(float *matrix, int count);
bool closeEnough(const float *wanted, const float *got, int count);
void writeMatrix(const float *matrix, int rows, int cols, std::ofstream &log);

void launchStep(int step, int M, int N, int K, float alpha, float *A, float *B, float beta, float *C,
                cublasHandle_t handle);
