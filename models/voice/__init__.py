"""The networks that hear a voice: whether it is speech, whose it is, and how old it sounds."""
