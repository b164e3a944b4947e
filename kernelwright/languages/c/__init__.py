"""C and C++, with OpenMP."""
