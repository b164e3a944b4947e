"""Any device that pyopencl finds."""
