"""Carry an old-stack checkpoint over to the new stack."""
