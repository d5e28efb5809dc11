"""Analyses ModelV2 classes and writes their RLModule form."""
