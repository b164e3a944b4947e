// Every call of NVIDIA's libcudart exists, so that any program links. Those that no other file defines end here.
#include "runtime.h"

#define CALL(name) STAND_IN(name, kernelwright::runtime::unsupported)
#include "declared_runtime_calls.h"
CALL("__cudaGetProcAddress")
CALL("__cudaRegisterHostVar")
CALL("__cudaRegisterUnifiedTable")
