"""Tells RLlib's keys from those that only the user's own code reads."""

from .key_tables import GONE, NOT_PER_MODULE, OLD_STACK_ONLY
from .keys import BUILDER_OF, BUILDERS, UNCHANGED, canonical

_PREFIXES = (
    *(
        "_",
        "add_default_",
        "broadcast_",
        "callbacks_",
        "circular_buffer_",
        "custom_",
        "dataset_num",
    ),
    *(
        "evaluation_",
        "extra_python_",
        "input_",
        "max_requests_",
        "offline_",
        "output_",
        "prelearner",
    ),
    *("prioritized_replay", "timeout_s_", "torch_", "validate_", "vtrace_", "materialize_"),
)
_PARTS = ("env_runner", "eval_runner", "_learner", "_worker")
_OTHERS = """
    action_mask_key actions_in_input_normalized algo_class buffer_size burn_in_len clip_actions
    checkpoint_trainable_policies_only count_steps_by create_env_on_driver episodes_to_numpy
    gym_env_vectorize_mode horizon ignore_final_observation in_evaluation initial_alpha is_atari
    iter_batches_kwargs learner_config_dict log_gradients log_sys_usage map_batches_kwargs
    never_skip_update normalize_actions num_gpu_loader_threads ope_split_batch_by_episode output
    placement_strategy postprocess_inputs preprocessor_pref replay_ratio sample_timeout_s
    shuffle_buffer_size sigma0 simple_queue_size stats_cls_lookup store_buffer_in_checkpoints
    target_entropy td_error_loss_fn twin_q use_circular_buffer use_pytorch v_max v_min
    vf_share_layers multiagent
""".split()
_KNOWN = {*_OTHERS, *BUILDER_OF, *BUILDERS, *UNCHANGED, *GONE, *OLD_STACK_ONLY, *NOT_PER_MODULE}


def may_be_rllibs(key: str) -> bool:
    """For PPO, APPO, IMPALA, DQN and SAC."""
    return canonical(key) in _KNOWN or key.startswith(_PREFIXES) or any(p in key for p in _PARTS)
