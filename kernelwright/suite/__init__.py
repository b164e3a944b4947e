"""Bundled kernels."""
