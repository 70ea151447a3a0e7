"""Networks and feature extractors, and their loading. Nothing here knows of sessions."""
