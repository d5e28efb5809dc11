"""Rules for callbacks."""
