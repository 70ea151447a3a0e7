"""What each of a person's corrections does to the log, the evidence and the audio."""
