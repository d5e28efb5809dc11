"""Commands, review, report formats, and reading and writing files."""
