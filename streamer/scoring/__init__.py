"""Estimate the ADOS items from a session's exchanges."""
