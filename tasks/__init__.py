"""Retryable Prefect tasks. Each calls one engine or strategy function."""
