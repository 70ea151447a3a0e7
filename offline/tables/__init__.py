"""Read and write CSV and xlsx tables, and parse the values that people type into them."""
