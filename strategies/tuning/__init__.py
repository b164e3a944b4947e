"""Strategies that have a model write faster kernels."""
