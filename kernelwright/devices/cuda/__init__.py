"""NVIDIA GPUs, through cuda-bindings, pycuda or cupy."""
