"""Run or review one session. The threads meet here: one owns the session, and the others send it commands."""
