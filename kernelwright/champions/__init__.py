"""The best kernel so far on each device, defended night after night."""
