"""Everything that happens in a session. The log, stdout and the WebSocket carry these same objects."""
