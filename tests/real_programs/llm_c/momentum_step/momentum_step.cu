/*
One step of gradient descent with momentum and weight decay. Weights and gradients may be narrow.

nvcc -O3 momentum_step.cu -lcublas -lcublasLt -o momentum_step

./momentum_step 1    decay, momentum and update as three kernels
./momentum_step 2    one kernel
./momentum_step 3    one kernel, two values a thread
*/

#include <assert.h>
#include <math.h>

#define USE_BF16
#include "../common.h"

// ============================================================================
// on the CPU

typedef struct {
    float rate;
    float friction;
    float decay;
} StepSettings;

void momentum_step_cpu(float* weights, float* velocity, const float* grads, size_t count, StepSettings s) {
    for (size_t i = 0; i < count; i++) {
        velocity[i] = s.friction * velocity[i] + grads[i] + s.decay * weights[i];
        weights[i] -= s.rate * velocity[i];
    }
}

// ============================================================================
// kernels

template<typename T>
__global__ void scale_and_add(float* to, float keep, const T* from, float take, size_t count) {
    size_t at = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count) { to[at] = keep * to[at] + take * (float)from[at]; }
}

template<typename Tw>
__global__ void descend(Tw* weights, const float* velocity, float rate, size_t count) {
    size_t at = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count) { weights[at] = (Tw)((float)weights[at] - rate * velocity[at]); }
}

template<typename Tw, typename Tg>
__device__ void step_one(Tw& weight, float& velocity, Tg grad, const StepSettings& s) {
    velocity = s.friction * velocity + (float)grad + s.decay * (float)weight;
    weight = (Tw)((float)weight - s.rate * velocity);
}

template<typename Tw, typename Tg>
__global__ void momentum_step_kernel2(Tw* weights, float* velocity, const Tg* grads, size_t count, StepSettings s) {
    size_t at = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count) { step_one(weights[at], velocity[at], grads[at], s); }
}

template<typename Tw, typename Tg>
__global__ void momentum_step_kernel3(Tw* weights, float* velocity, const Tg* grads, size_t count, StepSettings s) {
    size_t at = 2 * ((size_t)blockIdx.x * blockDim.x + threadIdx.x);
    if (at >= count) { return; }
    step_one(weights[at], velocity[at], grads[at], s);
    step_one(weights[at + 1], velocity[at + 1], grads[at + 1], s);
}

// ============================================================================
// launchers

template<typename Tw, typename Tg>
void momentum_step1(Tw* weights, float* velocity, const Tg* grads, size_t count, StepSettings settings, int threads) {
    const int blocks = div_up(count, (size_t)threads);
    scale_and_add<<<blocks, threads>>>(velocity, settings.friction, grads, 1.0f, count);
    scale_and_add<<<blocks, threads>>>(velocity, 1.0f, weights, settings.decay, count);
    descend<<<blocks, threads>>>(weights, velocity, settings.rate, count);
    gpuOk(cudaGetLastError());
}

template<typename Tw, typename Tg>
void momentum_step2(Tw* weights, float* velocity, const Tg* grads, size_t count, StepSettings settings, int threads) {
    momentum_step_kernel2<<<div_up(count, (size_t)threads), threads>>>(weights, velocity, grads, count, settings);
    gpuOk(cudaGetLastError());
}

template<typename Tw, typename Tg>
void momentum_step3(Tw* weights, float* velocity, const Tg* grads, size_t count, StepSettings settings, int threads) {
    momentum_step_kernel3<<<div_up(count, (size_t)threads * 2), threads>>>(weights, velocity, grads, count, settings);
    gpuOk(cudaGetLastError());
}

void momentum_step(int version, realX* weights, float* velocity, const realX* grads, size_t count, StepSettings settings, int threads) {
    switch (version) {
        case 1:
            momentum_step1(weights, velocity, grads, count, settings, threads);
            break;
        case 2:
            momentum_step2(weights, velocity, grads, count, settings, threads);
            break;
        case 3:
            momentum_step3(weights, velocity, grads, count, settings, threads);
            break;
        default:
            printf("There is no version %d\n", version);
            exit(EXIT_FAILURE);
    }
}

// ============================================================================

int main(int argc, char** argv) {
    start_up();
    int version = argc > 1 ? atoi(argv[1]) : 1;

    size_t count = 1 << 24;
    StepSettings settings = {0.05f, 0.9f, 0.01f};
    float* weights = random_floats(count);
    float* velocity = random_floats(count);
    float* grads = random_floats(count);
    realX* d_grads = upload<realX>(grads, count);

    for (int threads : {64, 128, 256, 512}) {
        realX* d_weights = upload<realX>(weights, count);
        float* d_velocity = upload<float>(velocity, count);
        momentum_step_cpu(weights, velocity, grads, count, settings);
        momentum_step(version, d_weights, d_velocity, d_grads, count, settings, threads);
        expect_close("weights", d_weights, weights, count, 2e-2f);
        float ms = mean_ms(200, momentum_step, version, d_weights, d_velocity, d_grads, count, settings, threads);
        printf("version %d, %4d threads: %.4f ms\n", version, threads, ms);
    }
    return 0;
}
