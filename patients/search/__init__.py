"""Finding patients whose names are encrypted."""
