"""A session as it stands after the events so far. It is worked out from the log, and never stored."""
