"""Is this candidate right? The original kernel is the specification."""
