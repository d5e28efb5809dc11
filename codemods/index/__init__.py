"""What the project's code says: its files, names, classes and the flow of values."""
