"""The few calls of cupy that we make, on the driver API. cupy itself needs NVIDIA's driver."""
