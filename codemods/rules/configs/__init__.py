"""Rules about algorithm configs."""
