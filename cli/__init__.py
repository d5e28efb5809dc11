"""Commands, review, report formats, and reading and writing files."""

VERSION = "0.1.0"
