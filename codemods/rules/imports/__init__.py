"""Imports, launchers and version pins."""
