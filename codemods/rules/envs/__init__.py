"""Environments: gymnasium, `reset` and `step`, and what a MultiAgentEnv must declare."""
