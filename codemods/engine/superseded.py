"""Definitions that a release wrote into `rl_blocks.py`, and that have changed since.

Each key is a `blocks.digest`. The successor takes the old one's place in the file, so it must serve
the old callers, and may use newer definitions only inside functions.
"""

SUPERSEDED = {
    # 0.1.0
    "a17349d97baa1d26": "chosen_model",
    "bf730d659747d878": "ModuleDistribution",
    "25e457462f2e6bba": "DefaultModule",
    "2b842c22a9643b0a": "hist_stats",
    "9c7ade5b76570fe0": "load_policies",
    "ac7ff6188ec86eaf": "model_arguments",
    "cbcea3fd6a2664b2": "ModulePolicy",
    "4ca79c723151ad2c": "PolicyFilter",
    "c9071129dec24ca1": "initial_state",
    "2ea35d446e26541e": "run_module",
    "d9d7056f3ce7198a": "Sequences",
    "3b5b4663f36370b5": "Subnetwork",
    "cbcf158b089283f1": "_limit_steps",
    "08c176ec1b29767e": "_ObservedSteps",
}
