"""Runs a process confined: no network, no foreign files, bounded resources, nothing left behind."""
