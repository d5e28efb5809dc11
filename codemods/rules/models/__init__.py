"""Rules for ModelV2 classes."""
