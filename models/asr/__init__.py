"""Speech recognisers. `recogniser` says what the engine asks of one, and the rest is Whisper."""
