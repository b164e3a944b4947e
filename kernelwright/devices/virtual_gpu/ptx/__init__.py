"""Translates PTX to C++ that calls the machine."""
