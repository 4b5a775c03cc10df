"""Fitting and judging models. No Django."""
