"""RLModules that were written for Ray 2.3 to 2.39, and ports that were left half-finished."""
