"""The rules, by topic, one to a file."""
