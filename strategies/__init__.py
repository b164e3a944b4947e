"""LangGraph graphs that have a model write tests and rewrites."""
