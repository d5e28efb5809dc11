"""Runs the rules in stages and turns their findings into new file contents."""
