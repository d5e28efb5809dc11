"""Runs a project on the old and the new API stack, and compares what they compute.

`driver` and what it imports stay free of Ray and torch. It starts one `side` process per stack,
because both versions of the project define the same modules.
"""
