"""Prefect flows. They order tasks, and nothing more."""
