"""Speech recognisers. `recogniser` says what the engine asks of one, and `recognisers` picks one for a language."""
