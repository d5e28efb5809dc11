"""Rules for code that uses a built algorithm: actions, weights, runners, checkpoints."""
