"""What kernels are written in. A language reads, rewrites and compiles its sources."""
