"""Find where speech is and where the speaker changes, and cut the audio into segments there."""
