"""Builds CUDA for the emulator, with the host's C++ compiler."""
