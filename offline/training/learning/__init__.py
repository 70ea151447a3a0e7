"""Fit a score model, and cross-validate it."""
