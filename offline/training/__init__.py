"""Train and evaluate score models on scored sessions."""
