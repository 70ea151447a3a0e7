"""Decide whose voice each utterance is, and which voice is the child's."""
