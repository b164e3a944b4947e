"""What every layer needs: files, locks, limits and stored formats."""
