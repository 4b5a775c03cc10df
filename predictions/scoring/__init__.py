"""Inputs -> risk, band and reasons. No Django, and nothing heavier than NumPy."""
