"""What a session shows in the terminal, and the keys and signals that it takes from there."""
