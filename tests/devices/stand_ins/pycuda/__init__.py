"""A stand-in for pycuda, for tests on a machine with no GPU. It proves nothing about the real library."""
