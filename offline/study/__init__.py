"""A study's folder: its session folders, and the table, dictionary and cohort page made from them."""
