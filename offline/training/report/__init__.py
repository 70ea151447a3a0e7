"""Measure a score model's predictions, and write them up."""
