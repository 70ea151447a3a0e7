"""Give segments their words: when the recogniser runs, and which segment each word belongs to."""
