"""Define words, questions, turns and exchanges, and count the clinical measures from them."""
