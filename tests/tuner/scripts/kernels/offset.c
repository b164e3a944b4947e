#include "kernels/include/cost.h"

#ifdef __cplusplus
extern "C"
#endif
float offset(int *values, int n) {
    for (int i = 0; i < n; i++) values[i] += 7;
    return cost(CHUNK, 3);
}
