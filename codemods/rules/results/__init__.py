"""Rules for code that reads training results."""
