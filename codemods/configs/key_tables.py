"""Keys that have no successor: which values can go without loss, and what to do about others."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Lapsed:
    harmless: tuple[Any, ...] | None = None
    """The values that can be deleted; None for all."""
    advice: str = ""
    """What to do about any other value."""
    blocks: bool = True
    """Whether another value changes what is trained."""
    algorithms: tuple[str, ...] = ()
    """Empty for all."""
    still_read: bool = False
    """The new stack reads the key too, so a harmless value stays."""
    fails: bool = False
    """Another value raises on both stacks of today's Ray, so staying would not help."""


_OFF = (None, False)
_ANY = Lapsed()
_IMPALA = ("IMPALA", "APPO")
_EXPLORATION = Lapsed(_OFF, "DQN explores by its `epsilon` schedule alone: set that.")
_VIDEO = Lapsed(_OFF, "Wrap the environment in `gymnasium.wrappers.RecordVideo`.", blocks=False)
_LOGGER = Lapsed((None, {}), "Pass logger callbacks to Tune, or log each result.", blocks=False)

GONE = {
    "eager": _ANY,
    "no_eager_on_workers": _ANY,
    "sample_async": _ANY,
    "enable_connectors": _ANY,
    "auto_wrap_old_gym_envs": _ANY,
    "_disable_execution_plan_api": _ANY,
    "_use_trajectory_view_api": _ANY,
    "use_exec_api": _ANY,
    "enable_async_evaluation": _ANY,
    "always_attach_evaluation_results": _ANY,
    "policy_map_cache": _ANY,
    "memory": _ANY,
    "memory_per_worker": _ANY,
    "object_store_memory": _ANY,
    "object_store_memory_per_worker": _ANY,
    "num_data_loader_buffers": _ANY,
    "num_aggregation_workers": _ANY,
    "max_requests_in_flight_per_aggregator_worker": _ANY,
    "worker_side_prioritization": _ANY,
    "use_state_preprocessor": _ANY,
    "replay_batch_size": _ANY,
    "prioritized_replay_beta_annealing_timesteps": _ANY,
    "monitor": _VIDEO,
    "record_env": _VIDEO,
    "logger_config": _LOGGER,
    "logger_creator": _LOGGER,
    "input_evaluation": Lapsed(advice="Use `off_policy_estimation_methods`."),
    "worker_cls": Lapsed(_OFF, "Port the class to an `EnvRunner` and pass it as `env_runner_cls`."),
    "replay_mode": Lapsed(("independent",), "Set it in `replay_buffer_config`."),
    "replay_sequence_length": Lapsed((None, 1, -1), "Set it in `replay_buffer_config`."),
    "final_prioritized_replay_beta": Lapsed(
        (0.4,), "Beta is no longer annealed: choose one value."
    ),
    "vtrace_drop_last_ts": Lapsed(_OFF, "The last step is always kept now.", blocks=False),
    "exploration_fraction": _EXPLORATION,
    "exploration_final_eps": _EXPLORATION,
    "schedule_max_timesteps": _EXPLORATION,
    "soft_q": _EXPLORATION,
    "parameter_noise": _EXPLORATION,
    "after_train_step": Lapsed(_OFF, "Move the code to an `on_train_result` callback."),
    "soft_horizon": Lapsed(_OFF, "Return `truncated=True` and go on in the environment's `reset`."),
    "no_done_at_end": Lapsed(_OFF, "End episodes with `truncated=True` in place of `terminated`."),
    "env_task_fn": Lapsed(_OFF, "Set the task in an `on_train_result` callback."),
    "use_critic": Lapsed((True,), "APPO always has a critic.", algorithms=("APPO",)),
}
"""Today's Ray does not read these on either stack."""

OLD_STACK_ONLY = {
    "eager_tracing": _ANY,
    "eager_max_retraces": _ANY,
    "tf_session_args": _ANY,
    "local_tf_session_args": _ANY,
    "enable_tf1_exec_eagerly": _ANY,
    "_tf_policy_handles_more_than_one_loss": _ANY,
    "_disable_initialize_loss_from_dummy_batch": _ANY,
    "_fake_gpus": Lapsed(_OFF, "Use `num_learners` without GPUs."),
    "simple_optimizer": _ANY,
    "compress_observations": _ANY,
    "remote_env_batch_wait_ms": _ANY,
    "sampler_perf_stats_ema_coef": _ANY,
    "policy_map_capacity": _ANY,
    "policy_states_are_swappable": _ANY,
    "num_multi_gpu_tower_stacks": _ANY,
    "learner_queue_timeout": _ANY,
    "replay_buffer_num_slots": _ANY,
    "learner_queue_size": Lapsed(algorithms=("APPO",)),
    "decay": Lapsed(algorithms=_IMPALA),
    "momentum": Lapsed(algorithms=_IMPALA),
    "epsilon": Lapsed(algorithms=_IMPALA),
    "_lr_vf": _ANY,
    # Old torch policies clipped the global norm whatever this said.
    "grad_clip_by": _ANY,
    "remote_worker_envs": Lapsed(_OFF, 'Use `gym_env_vectorize_mode="async"`.', blocks=False),
    "render_env": Lapsed(_OFF, "Render in an `on_episode_step` callback.", blocks=False),
    "export_native_model_files": Lapsed(_OFF, "Save the module with `torch.save`.", blocks=False),
    "keep_per_episode_custom_metrics": Lapsed(_OFF, 'Log with `reduce="item_series"`.'),
    "observation_fn": Lapsed(_OFF, "Move the function to an env-to-module connector."),
    "sample_collector": Lapsed(_OFF, "Move the collector's work to connectors."),
    "fake_sampler": Lapsed(_OFF, "Delete it."),
    "optimizer": _ANY,
    "opt_type": Lapsed(("adam",), "The learner uses Adam: set RMSprop up in a `Learner` subclass."),
    "adam_epsilon": Lapsed((1e-8,), "Set the optimiser up in a `Learner` subclass."),
    "_separate_vf_optimizer": Lapsed(_OFF, "Add the optimiser in a `Learner` subclass."),
    "minibatch_buffer_size": Lapsed((1,), "Use `num_epochs`, or APPO's circular buffer."),
    "replay_proportion": Lapsed((0,), "Use APPO's circular buffer."),
    "before_learn_on_batch": Lapsed(_OFF, "Move the function to a learner connector."),
    "categorical_distribution_temperature": Lapsed((1,), "Scale the logits in the module."),
    "_use_beta_distribution": Lapsed(_OFF, "Give the module a distribution class."),
    "_deterministic_loss": Lapsed(_OFF, "Delete it."),
    "off_policy_estimation_methods": Lapsed((None, {}), "Use offline evaluation."),
    "use_gae": Lapsed(
        (True,),
        "The learner always runs GAE; `lambda_=1.0` gives plain returns less the value.",
        algorithms=("PPO",),  # V-trace never read it.
        still_read=True,
    ),
    "vtrace": Lapsed((True,), "V-trace is always on: delete the key.", still_read=True, fails=True),
    "custom_eval_function": Lapsed(
        _OFF, "It must now return (metrics, env steps, agent steps).", still_read=True, fails=True
    ),
    "input": Lapsed(
        ("sampler",),
        "Old recordings and input readers do not load: convert them to episodes in Parquet.",
        still_read=True,
    ),
}
"""The new stack ignores or rejects these, or means something else by them."""

PER_MODULE = (
    *("lr", "grad_clip", "entropy_coeff", "clip_param", "vf_clip_param", "vf_loss_coeff"),
    *("kl_coeff", "kl_target", "use_kl_loss", "use_critic"),
)
"""What a learner looks up for each module."""

NOT_PER_MODULE = (
    *("gamma", "lambda", "explore", "exploration_config", "observation_filter", "clip_rewards"),
    *("lr_schedule", "entropy_coeff_schedule", "use_gae", "n_step", "hiddens", "dueling"),
    *("double_q", "num_atoms", "noisy", "tau", "optimization", "num_epochs", "minibatch_size"),
    *("q_model_config", "policy_model_config", "_disable_preprocessor_api", "callbacks"),
)
"""What an old policy took from its own config, and a module cannot."""
