"""What a run has finished, kept on disk: to resume it, or to repeat it where there is no device."""
