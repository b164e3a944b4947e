"""The parts of the report, each worked out from a record alone."""
