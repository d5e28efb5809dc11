"""The index, the engine and the rules: text in, edits and findings out."""
