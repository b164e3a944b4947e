"""Where programs run. A device holds arguments, launches a program on them, and times it."""
