"""The dashboard, and the HTTP routes and WebSocket behind it."""
