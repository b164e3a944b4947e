// half and half2.
#pragma once

#include "short_floats.h"

using __half = kernelwright::ShortFloat<10>;
using __half2 = kernelwright::Pair<__half>;
using half = __half;
using half2 = __half2;
KERNELWRIGHT_SHORT_FLOAT(__half, half)
