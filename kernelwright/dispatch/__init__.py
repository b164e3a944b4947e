"""Writes the one thing to ship for several variants. It reads and writes text, and builds nothing."""
