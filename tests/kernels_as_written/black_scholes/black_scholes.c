#include <math.h>
#include "include/options.h"

static inline float cnd(float d) { return 0.5f * erfcf(-d * (float)M_SQRT1_2); }

__attribute__((noinline)) void BlackScholes(float *__restrict__ call, const option_t *__restrict__ options, long optN,
                                            enum kind kind) {
    for (long i = 0; i < optN; i++) {
        const option_t o = options[i];
        float spread = VOLATILITY * sqrtf(o.years), d = logf(o.price / o.strike) / spread + spread / 2;
        call[i] = o.price * cnd(d) - o.strike * cnd(d - spread) + (kind == PUT ? o.strike - o.price : 0);
    }
}
