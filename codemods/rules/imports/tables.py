"""Where Ray's modules and names went, from Ray 0.8 on. All names are relative to `ray`."""

# A module, with all that is in and below it. Rows apply one after another, longest first.
MODULES = {
    "air.callbacks": "air.integrations",
    "rllib.agents": "rllib.algorithms",
    "rllib.algorithms.agent": "rllib.algorithms.algorithm",
    "rllib.algorithms.trainer": "rllib.algorithms.algorithm",
    "rllib.algorithms.trainer_config": "rllib.algorithms.algorithm_config",
    "rllib.algorithms.dqn.distributional_q_model": "rllib.algorithms.dqn.distributional_q_tf_model",
    "rllib.algorithms.dqn.dqn_policy": "rllib.algorithms.dqn.dqn_tf_policy",
    "rllib.algorithms.impala.vtrace": "rllib.algorithms.impala.vtrace_tf",
    "rllib.algorithms.impala.vtrace_policy": "rllib.algorithms.impala.impala_tf_policy",
    "rllib.algorithms.impala.vtrace_tf_policy": "rllib.algorithms.impala.impala_tf_policy",
    "rllib.algorithms.impala.vtrace_torch_policy": "rllib.algorithms.impala.impala_torch_policy",
    "rllib.algorithms.marwil.bc": "rllib.algorithms.bc.bc",
    "rllib.algorithms.ppo.appo": "rllib.algorithms.appo.appo",
    "rllib.algorithms.ppo.appo_tf_policy": "rllib.algorithms.appo.appo_tf_policy",
    "rllib.algorithms.ppo.appo_torch_policy": "rllib.algorithms.appo.appo_torch_policy",
    "rllib.algorithms.ppo.ppo_policy": "rllib.algorithms.ppo.ppo_tf_policy",
    "rllib.core.rl_module.marl_module": "rllib.core.rl_module.multi_rl_module",
    "rllib.env.atari_wrappers": "rllib.env.wrappers.atari_wrappers",
    "rllib.env.dm_control_wrapper": "rllib.env.wrappers.dm_control_wrapper",
    "rllib.env.dm_env_wrapper": "rllib.env.wrappers.dm_env_wrapper",
    "rllib.env.group_agents_wrapper": "rllib.env.wrappers.group_agents_wrapper",
    "rllib.env.pettingzoo_env": "rllib.env.wrappers.pettingzoo_env",
    "rllib.env.remote_vector_env": "rllib.env.remote_base_env",
    "rllib.evaluation.episode": "rllib.evaluation.episode_v2",
    "rllib.evaluation.sample_batch": "rllib.policy.sample_batch",
    "rllib.examples.centralized_critic": "rllib.examples._old_api_stack.centralized_critic",
    "rllib.examples.env": "rllib.examples.envs.classes",
    "rllib.examples.envs.classes.two_step_game": (
        "rllib.examples.envs.classes.multi_agent.two_step_game"
    ),
    "rllib.examples.models": "rllib.examples._old_api_stack.models",
    "rllib.examples.policy": "rllib.examples._old_api_stack.policy",
    "rllib.examples.rl_module": "rllib.examples.rl_modules.classes",
    "rllib.examples.rl_modules.classes.random_rl_module": (
        "rllib.examples.rl_modules.classes.random_rlm"
    ),
    "rllib.execution.buffers.minibatch_buffer": "rllib.execution.minibatch_buffer",
    "rllib.models.tf.fcnet_v2": "rllib.models.tf.fcnet",
    "rllib.models.tf.recurrent_tf_modelv2": "rllib.models.tf.recurrent_net",
    "rllib.models.tf.visionnet_v2": "rllib.models.tf.visionnet",
    "rllib.models.torch.recurrent_torch_model": "rllib.models.torch.recurrent_net",
    "rllib.policy.trajectory_view": "rllib.policy.view_requirement",
    "rllib.utils.policy_client": "rllib.env.policy_client",
    "rllib.utils.replay_buffers.multi_agent_episode_replay_buffer": (
        "rllib.utils.replay_buffers.multi_agent_episode_buffer"
    ),
    "rllib.utils.replay_buffers.prioritized_episode_replay_buffer": (
        "rllib.utils.replay_buffers.prioritized_episode_buffer"
    ),
    "rllib.utils.space_utils": "rllib.utils.spaces.space_utils",
    "rllib.utils.tf_ops": "rllib.utils.tf_utils",
    "rllib.utils.torch_ops": "rllib.utils.torch_utils",
    "rllib.utils.types": "rllib.utils.typing",
    "rllib.utils.window_stat": "rllib.utils.metrics.window_stat",
    "rllib.utils.timer": "util.timer",
    "tune.config_parser": "tune.experiment.config_parser",
    "tune.function_runner": "tune.trainable.function_trainable",
    "tune.integration.comet": "air.integrations.comet",
    "tune.integration.mlflow": "air.integrations.mlflow",
    "tune.integration.wandb": "air.integrations.wandb",
    "tune.sample": "tune.search.sample",
    "tune.suggest": "tune.search",
    "tune.search.search": "tune.search.search_algorithm",
    "tune.search.suggestion": "tune.search",
    "tune.trial": "tune.experiment.trial",
    "tune.utils.placement_groups": "tune.execution.placement_groups",
    "util.ml_utils.dict": "tune.utils.util",
}

# A name that changed, in whichever module of RLlib it is found.
RENAMED = {
    "APPOTrainer": "APPO",
    "BCTrainer": "BC",
    "CQLTrainer": "CQL",
    "DQNTrainer": "DQN",
    "ImpalaTrainer": "IMPALA",
    "MARWILTrainer": "MARWIL",
    "PPOTrainer": "PPO",
    "SACTrainer": "SAC",
    "Trainer": "Algorithm",
    "TrainerConfig": "AlgorithmConfig",
    "TrainerConfigDict": "AlgorithmConfigDict",
    "PartialTrainerConfigDict": "PartialAlgorithmConfigDict",
    "AsyncPPOTFPolicy": "APPOTF1Policy",
    "AsyncPPOTorchPolicy": "APPOTorchPolicy",
    "PPOTFPolicy": "PPOTF1Policy",
    "VTraceTFPolicy": "ImpalaTF1Policy",
    "VTraceTorchPolicy": "ImpalaTorchPolicy",
    "RecurrentTFModelV2": "RecurrentNetwork",
    "RecurrentTorchModel": "RecurrentNetwork",
    "RemoteVectorEnv": "RemoteBaseEnv",
    "SingleAgentRLModuleSpec": "RLModuleSpec",
    "MultiAgentRLModule": "MultiRLModule",
    "MultiAgentRLModuleSpec": "MultiRLModuleSpec",
}

# A single name that went to another module. The old name is given as the rows above leave it.
NAMES = {
    "air.Checkpoint": "tune.Checkpoint",
    "air.checkpoint.Checkpoint": "tune.Checkpoint",
    "rllib.algorithms.algorithm.get_agent_class": "tune.registry.get_trainable_cls",
    "rllib.algorithms.callbacks.MemoryTrackingCallbacks": (
        "rllib.callbacks.callbacks.MemoryTrackingCallbacks"
    ),
    "rllib.algorithms.DefaultCallbacks": "rllib.algorithms.callbacks.DefaultCallbacks",
    "rllib.algorithms.marwil.BC": "rllib.algorithms.bc.BC",
    "rllib.algorithms.ppo.APPO": "rllib.algorithms.appo.APPO",
    "rllib.algorithms.ppo.APPOConfig": "rllib.algorithms.appo.APPOConfig",
    "rllib.algorithms.registry.get_agent_class": "tune.registry.get_trainable_cls",
    "rllib.algorithms.registry.get_algorithm_class": "tune.registry.get_trainable_cls",
    "rllib.algorithms.registry.get_trainer_class": "tune.registry.get_trainable_cls",
    "rllib.evaluation.Episode": "rllib.evaluation.episode_v2.EpisodeV2",
    "rllib.evaluation.MultiAgentEpisode": "rllib.evaluation.episode_v2.EpisodeV2",
    "rllib.evaluation.episode_v2.Episode": "rllib.evaluation.episode_v2.EpisodeV2",
    "rllib.evaluation.episode_v2.MultiAgentEpisode": "rllib.evaluation.episode_v2.EpisodeV2",
    "rllib.models.model.restore_original_dimensions": (
        "rllib.models.modelv2.restore_original_dimensions"
    ),
    "rllib.policy.policy.clip_action": "rllib.utils.spaces.space_utils.clip_action",
    "rllib.policy.tf_policy.EntropyCoeffSchedule": "rllib.policy.tf_mixins.EntropyCoeffSchedule",
    "rllib.policy.tf_policy.LearningRateSchedule": "rllib.policy.tf_mixins.LearningRateSchedule",
    "rllib.policy.torch_policy.EntropyCoeffSchedule": (
        "rllib.policy.torch_mixins.EntropyCoeffSchedule"
    ),
    "rllib.policy.torch_policy.LearningRateSchedule": (
        "rllib.policy.torch_mixins.LearningRateSchedule"
    ),
    "rllib.utils.deprecation.deprecation_warning": "rllib.utils.deprecation_warning",
    "rllib.utils.framework.get_activation_fn": "rllib.models.utils.get_activation_fn",
    "rllib.utils.torch_utils.convert_to_non_torch_type": "rllib.utils.numpy.convert_to_numpy",
    "tune.result.DEFAULT_RESULTS_DIR": "train.constants.DEFAULT_STORAGE_PATH",
    "tune.search.HyperOptSearch": "tune.search.hyperopt.HyperOptSearch",
    "tune.utils.trainable.with_parameters": "tune.with_parameters",
    "util.timer.TimerStat": "util.timer._Timer",
}

# Names above that can still be imported, but only raise an error.
STUBS = ("ray.rllib.utils.framework.get_activation_fn",)

# Attributes that algorithm classes no longer have.
GONE_FROM_ALGORITHMS = {
    "with_updates": "Subclass the algorithm instead.",
    "merge_trainer_configs": "It is now `merge_algorithm_configs`.",
    "_default_config": "Use `get_default_config().to_dict()`.",
    "execution_plan": "Override `training_step` instead.",
}

# What to do about a name that is gone: the first pattern that fits the name as it is written.
ADVICE = {
    "*.build_trainer|*.with_common_config|*.GenericOffPolicyTrainer": (
        "Subclass the algorithm and its config instead."
    ),
    "rllib.execution.*": "Execution plans gave way to `Algorithm.training_step`.",
    "rllib.*_policy.*|rllib.*_policy_template.*": "A custom loss now belongs in a Learner.",
    "rllib.examples.*": "Copy what you need from the Ray release that you used.",
    "*.TaskSettableEnv|*.TaskType": (
        "Inherit `gymnasium.Env`, and set the task from an `on_train_result` callback."
    ),
    "*.PolicyServerInput|*.Unity3DEnv": (
        "External environments now connect through `ray.rllib.env.external`."
    ),
    "*.check_env|*.check_gym_environments": "Use `gymnasium.utils.env_checker.check_env`.",
    "rllib.rollout*|rllib.evaluate*|rllib.train*|tune.*.make_parser": (
        "The `rllib` command is gone. Write a script that builds or restores the algorithm."
    ),
    "rllib.utils.deprecation*": "Use Python's `warnings`, and a sentinel of your own.",
    "rllib.utils.nested_dict*": "Batches are plain dicts.",
    "rllib.*.tf.*": "The new stack has no TensorFlow classes. Use the torch ones.",
    "tune.logger.*|tune.*Logger": (
        "Loggers are now `ray.tune.logger.LoggerCallback`s, which Tune takes as `callbacks`."
    ),
    "tune.checkpoint_dir|tune.*checkpoint_dir": (
        "Pass `tune.Checkpoint.from_directory(...)` to `tune.report`."
    ),
    "tune.track*": "Use `tune.report`.",
    "*": "Replace it, or copy it from the Ray release that you used.",
}
