"""What a strategy may ask of the engine."""
