"""Rules for custom action distributions."""
