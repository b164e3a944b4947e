"""The vocabulary: a kernel's source, signature and knobs; a test; a result."""
