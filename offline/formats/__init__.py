"""Import and export transcripts in the formats that labs use. Each format has a file."""
