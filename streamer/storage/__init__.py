"""The session folder: its log, evidence and audio, and the tables and report made from them."""
