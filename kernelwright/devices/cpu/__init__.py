"""The processor, which runs host functions."""
