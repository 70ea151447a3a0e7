"""Work that is not live: batch replay, import and export, training and evaluation."""
