"""The engine and its stages, events, audio sources, the session folder and the server."""
