"""Recognises a PPO subclass whose policy swaps in a centralised critic."""
