"""Strategies that have a model write input scripts."""
