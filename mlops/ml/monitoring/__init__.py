"""Judges a model on a clinic's own screenings. NumPy alone, but for `work`, which runs in a child process."""
