"""Config keys: what they are called today, and where a builder takes them."""

BUILDERS = {
    *("api_stack", "callbacks", "checkpointing", "debugging", "env_runners", "environment"),
    *("evaluation", "experimental", "exploration", "fault_tolerance", "framework", "learners"),
    *("multi_agent", "offline_data", "python_environment", "reporting", "resources", "rl_module"),
    *("rollouts", "training"),
}
RETURNS_CONFIG = {*BUILDERS, "copy", "update_from_dict", "to_dict"}
POSITIONAL = {
    "api_stack": ("enable_rl_module_and_learner", "enable_env_runner_and_connector_v2"),
    "callbacks": ("callbacks_class",),
    "environment": ("env",),
    "framework": ("framework",),
}
TRANSLATOR = "new_settings"
"""The block that translates untraced settings when they arrive."""
SAVED = "saved_settings"
"""The block that lets only a saved config of the new stack through."""
SWITCHES = POSITIONAL["api_stack"]
HALF_WAY_SWITCHES = ("_enable_new_api_stack", "_enable_rl_module_api", "_enable_learner_api")

RENAMED = {
    "num_workers": "num_env_runners",
    "num_rollout_workers": "num_env_runners",
    "num_envs_per_worker": "num_envs_per_env_runner",
    "num_cpus_per_worker": "num_cpus_per_env_runner",
    "num_gpus_per_worker": "num_gpus_per_env_runner",
    "custom_resources_per_worker": "custom_resources_per_env_runner",
    "validate_workers_after_construction": "validate_env_runners_after_construction",
    "max_requests_in_flight_per_sampler_worker": "max_requests_in_flight_per_env_runner",
    "max_sample_requests_in_flight_per_worker": "max_requests_in_flight_per_env_runner",
    "sample_batch_size": "rollout_fragment_length",
    "synchronize_filter": "update_worker_filter_stats",
    "synchronize_filters": "update_worker_filter_stats",
    "num_cpus_for_driver": "num_cpus_for_main_process",
    "num_cpus_for_local_worker": "num_cpus_for_main_process",
    "num_learner_workers": "num_learners",
    "num_trainer_workers": "num_learners",
    "num_cpus_per_learner_worker": "num_cpus_per_learner",
    "num_cpus_per_trainer_worker": "num_cpus_per_learner",
    "num_gpus_per_learner_worker": "num_gpus_per_learner",
    "num_gpus_per_trainer_worker": "num_gpus_per_learner",
    "sgd_minibatch_size": "minibatch_size",
    "mini_batch_size_per_learner": "minibatch_size",
    "num_sgd_iter": "num_epochs",
    "shuffle_sequences": "shuffle_batch_per_epoch",
    "learning_starts": "num_steps_sampled_before_learning_starts",
    "target_update_frequency": "target_network_update_freq",
    "Q_model": "q_model_config",
    "policy_model": "policy_model_config",
    "evaluation_num_workers": "evaluation_num_env_runners",
    "evaluation_num_episodes": "evaluation_duration",
    "timesteps_per_iteration": "min_sample_timesteps_per_iteration",
    "min_iter_time_s": "min_time_s_per_iteration",
    "min_time_s_per_reporting": "min_time_s_per_iteration",
    "min_sample_timesteps_per_reporting": "min_sample_timesteps_per_iteration",
    "min_train_timesteps_per_reporting": "min_train_timesteps_per_iteration",
    "metrics_smoothing_episodes": "metrics_num_episodes_for_smoothing",
    "collect_metrics_timeout": "metrics_episode_collection_timeout_s",
    "ignore_worker_failures": "ignore_env_runner_failures",
    "recreate_failed_workers": "restart_failed_env_runners",
    "recreate_failed_env_runners": "restart_failed_env_runners",
    "max_num_worker_restarts": "max_num_env_runner_restarts",
    "delay_between_worker_restarts_s": "delay_between_env_runner_restarts_s",
    "num_consecutive_worker_failures_tolerance": "num_consecutive_env_runner_failures_tolerance",
    "worker_health_probe_timeout_s": "env_runner_health_probe_timeout_s",
    "worker_restore_timeout_s": "env_runner_restore_timeout_s",
    "model_config_dict": "model_config",
    "_model_config_dict": "model_config",
    "policy_graphs": "policies",
}

ATTRIBUTE_OF = {
    "callbacks": "callbacks_class",
    "create_env_on_driver": "create_env_on_local_worker",
    "custom_eval_function": "custom_evaluation_function",
    "framework": "framework_str",
    "input": "input_",
    "lambda": "lambda_",
}
"""A dict's key is translated to the attribute; a key that is assigned to an object is not."""

PRIVATE = (
    *("model_config", "learner_class", "learner_connector"),
    *("env_to_module_connector", "module_to_env_connector"),
)
"""Outside a builder these take a leading underscore."""

_ARGUMENTS = {
    "api_stack": SWITCHES,
    "callbacks": ("callbacks", "on_train_result", "on_algorithm_init", "on_episode_end"),
    "environment": (
        *("env", "env_config", "clip_rewards", "observation_space", "action_space"),
        "disable_env_checking",
    ),
    "framework": ("framework",),
    "env_runners": (
        *("num_env_runners", "num_envs_per_env_runner", "num_cpus_per_env_runner"),
        *("num_gpus_per_env_runner", "custom_resources_per_env_runner"),
        *("validate_env_runners_after_construction", "max_requests_in_flight_per_env_runner"),
        *("rollout_fragment_length", "update_worker_filter_stats", "episode_lookback_horizon"),
        *("env_to_module_connector", "module_to_env_connector", "explore", "exploration_config"),
        "env_runner_cls",
    ),
    "offline_data": ("output_write_episodes",),
    "resources": ("num_cpus_for_main_process", "num_gpus"),
    "learners": ("num_learners", "num_cpus_per_learner", "num_gpus_per_learner", "local_gpu_idx"),
    "training": (
        *("minibatch_size", "num_epochs", "shuffle_batch_per_epoch", "lr", "entropy_coeff"),
        *("train_batch_size_per_learner", "model"),
        *("num_steps_sampled_before_learning_starts", "target_network_update_freq"),
        *("q_model_config", "policy_model_config", "replay_buffer_config", "epsilon"),
        *("actor_lr", "critic_lr", "alpha_lr", "gamma", "lambda"),
        *("learner_connector", "learner_class"),  # `learners` takes them only after Ray 2.49.
    ),
    "evaluation": ("evaluation_num_env_runners", "evaluation_duration", "evaluation_config"),
    "reporting": (
        *("min_sample_timesteps_per_iteration", "min_train_timesteps_per_iteration"),
        *("min_time_s_per_iteration", "metrics_num_episodes_for_smoothing"),
        "metrics_episode_collection_timeout_s",
    ),
    "fault_tolerance": (
        *("ignore_env_runner_failures", "restart_failed_env_runners"),
        *("max_num_env_runner_restarts", "delay_between_env_runner_restarts_s"),
        *("num_consecutive_env_runner_failures_tolerance", "restart_failed_sub_environments"),
        *("env_runner_health_probe_timeout_s", "env_runner_restore_timeout_s"),
    ),
    "rl_module": ("rl_module_spec", "model_config", "algorithm_config_overrides_per_module"),
    "multi_agent": ("policies", "policy_mapping_fn", "policies_to_train"),
}
BUILDER_OF = {key: method for method, keys in _ARGUMENTS.items() for key in keys}

UNCHANGED = frozenset(
    """
    gamma lambda lr train_batch_size num_epochs minibatch_size shuffle_batch_per_epoch grad_clip
    clip_param vf_clip_param vf_loss_coeff entropy_coeff use_critic use_kl_loss kl_coeff kl_target
    tau double_q target_network_update_freq num_steps_sampled_before_learning_starts
    training_intensity env_config seed log_level explore batch_mode rollout_fragment_length
    num_env_runners num_envs_per_env_runner num_cpus_per_env_runner num_gpus_per_env_runner
    num_cpus_for_main_process evaluation_interval evaluation_duration evaluation_duration_unit
    evaluation_num_env_runners evaluation_parallel_to_training min_time_s_per_iteration
    min_sample_timesteps_per_iteration
    """.split()
)
"""What the `TRANSLATOR` hands on, under today's name."""

TELLING = {
    *("sgd_minibatch_size", "num_sgd_iter", "num_envs_per_worker", "rollout_fragment_length"),
    *("multiagent", "env_config", "num_env_runners", "num_rollout_workers", "batch_mode"),
    *("vf_clip_param", "kl_coeff", "exploration_config", "num_gpus_per_worker", "framework"),
    *("observation_filter", "replay_buffer_config", "num_cpus_per_worker", "evaluation_config"),
    *("num_envs_per_env_runner", "rl_module_spec", "_model_config", "env"),
}
"""Keys that tell a config for RLlib from one for another trainable."""

TELLING_ALGORITHM = {
    "PPO": ("vf_clip_param", "kl_coeff", "kl_target"),
    "IMPALA": ("vtrace", "broadcast_interval"),
    "DQN": ("dueling", "double_q", "num_atoms", "hiddens"),
    "SAC": ("twin_q", "initial_alpha", "target_entropy"),
}
"""For a config whose launch does not show the algorithm."""

_CANONICAL = {
    **{f"callbacks_{key}": key for key in _ARGUMENTS["callbacks"][1:]},
    **RENAMED,
    **{attribute: key for key, attribute in ATTRIBUTE_OF.items()},
    **{f"_{key}": key for key in (*PRIVATE, "rl_module_spec", "train_batch_size_per_learner")},
    "optimization_config": "optimization",
}


def canonical(key: str) -> str:
    """One name for all the spellings of a setting: today's, as a plain dict has it."""
    return _CANONICAL.get(key, key)


def spelled(key: str, *, builder: bool = False, attribute: bool = False) -> str:
    """The reverse of `canonical`, for a builder's keyword, an object's attribute or a dict."""
    if key in PRIVATE:
        return key if builder else f"_{key}"
    if key.startswith("on_") and not builder:
        return f"callbacks_{key}"
    if builder and key == "framework":
        return key
    return ATTRIBUTE_OF.get(key, key) if builder or attribute else key
