"""Finds RLlib configs in every form, and edits them."""
