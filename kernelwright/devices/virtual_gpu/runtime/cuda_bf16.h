// bfloat16 and its pair. As CUDA's header does, this brings in half too.
#pragma once

#include "cuda_fp16.h"

using __nv_bfloat16 = kernelwright::ShortFloat<7>;
using __nv_bfloat162 = kernelwright::Pair<__nv_bfloat16>;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
KERNELWRIGHT_SHORT_FLOAT(__nv_bfloat16, bfloat16)
