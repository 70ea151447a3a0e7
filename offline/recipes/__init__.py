"""The commands that make the files bundled with the package."""
