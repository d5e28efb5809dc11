"""Names of the old stack's model classes and defaults, and of what stands in for them."""

from functools import cache
from typing import Any, NamedTuple

from ..engine.edits import ref
from ..index import names

COLUMNS = ref("ray.rllib.core.Columns")
MODULE = ref("ray.rllib.core.rl_module.torch.TorchRLModule")
VALUE_API = ref("ray.rllib.core.rl_module.apis.ValueFunctionAPI")
LOSS_API = ref("ray.rllib.core.rl_module.apis.SelfSupervisedLossAPI")


class OldBase(NamedTuple):
    pattern: str
    layers: tuple[str, str] | None = None
    """The block and the mixin that hold the network's layers."""
    keywords: frozenset[str] = frozenset()
    """What its constructor takes beyond the usual five."""


PLAIN = OldBase("ray.rllib.*.TorchModelV2")
RECURRENT = OldBase("ray.rllib.models.torch.*RecurrentNetwork")
Q_MODEL = OldBase("ray.rllib.*.DQNTorchModel")
GTRXL = OldBase(
    "ray.rllib.models.torch.*GTrXLNet",
    ("gtrxl", "GTrXLLayers"),
    frozenset(
        """
        num_transformer_units attention_dim num_heads memory_inference memory_training head_dim
        position_wise_mlp_dim init_gru_gate_bias
        """.split()
    ),
)
OLD_BASES = (
    GTRXL,
    PLAIN,
    RECURRENT,
    Q_MODEL,
    OldBase("ray.rllib.models.torch.*FullyConnectedNetwork", ("fcnet", "FullyConnectedLayers")),
    OldBase("ray.rllib.models.torch.*VisionNetwork", ("visionnet", "VisionLayers")),
    OldBase(
        "ray.rllib.models.torch.*ComplexInputNetwork", ("complex_input_net", "ComplexInputLayers")
    ),
)
OTHER_TORCH_BASES = (
    "ray.rllib.models.torch.*Net",
    "ray.rllib.models.torch.*LSTMWrapper",
    "ray.rllib.models.torch.*AttentionWrapper",
    "ray.rllib.a*TorchModel",
    "ray.rllib.a*.RNNModel",
    "ray.rllib.examples.*models.*Torch*Model*",
    "ray.rllib.models.*modelv2.ModelV2",
    "ray.rllib.models.ModelV2",
)
TF_BASES = (
    "ray.rllib.models.tf.*Net*",
    "ray.rllib.models.tf.*Model*",
    "ray.rllib.models.Model",
    "ray.rllib.models.model.Model",
    "ray.rllib.a*TFModel",
    "ray.rllib.a*.DistributionalQModel",
)
TORCH_MODULE = ("torch.nn.Module", "torch.nn.modules.Module", "torch.nn.modules.module.Module")

DEFAULT_NETWORK = ("default_network", "default_network")
RECURRENT_NETWORK = ("recurrent_network", "recurrent_network")
# Old name -> (block, name in it). These take the same arguments and give the same results.
NETWORKS = {
    "ray.rllib.models.torch.*FullyConnectedNetwork": ("fcnet", "FullyConnectedNetwork"),
    "ray.rllib.models.torch.*VisionNetwork": ("visionnet", "VisionNetwork"),
    "ray.rllib.models.torch.*ComplexInputNetwork": ("complex_input_net", "ComplexInputNetwork"),
    GTRXL.pattern: ("gtrxl", "GTrXLNet"),
    "ray.rllib.*ModelCatalog.get_model_v2": DEFAULT_NETWORK,
}
NETWORK_OPTIONS = (
    *("_disable_preprocessor_api", "conv_activation", "conv_filters", "custom_model_config"),
    *("fcnet_activation", "fcnet_hiddens", "free_log_std", "no_final_linear"),
    *("post_fcnet_activation", "post_fcnet_hiddens", "vf_share_layers"),
)
"""The keys of the `network_defaults` block."""
_ARRAY_PREPROCESSOR = ("get_preprocessor", "ArrayPreprocessor")
DROP_INS = {
    **NETWORKS,
    "ray.rllib.models.*restore_original_dimensions": ("restore", "restore_original_dimensions"),
    "ray.rllib.models.preprocessors.get_preprocessor": ("get_preprocessor", "get_preprocessor"),
    "ray.rllib.models.modelv2._unpack_obs": ("restore", "restore_original_dimensions"),
    "ray.rllib.*ModelCatalog.get_preprocessor_for_space": _ARRAY_PREPROCESSOR,
    "ray.rllib.models.preprocessors.DictFlatteningPreprocessor": _ARRAY_PREPROCESSOR,
    "ray.rllib.models.preprocessors.TupleFlatteningPreprocessor": _ARRAY_PREPROCESSOR,
    "ray.rllib.models.preprocessors.OneHotPreprocessor": _ARRAY_PREPROCESSOR,
    "ray.rllib.*.add_time_dimension": ("time_axis", "add_time_dimension"),
    "ray.rllib.models.torch.modules.*GRUGate": ("gru_gate", "GRUGate"),
    "ray.rllib.models.torch.modules.*SkipConnection": ("skip_connection", "SkipConnection"),
    "ray.rllib.models.torch.modules.*RelativeMultiHeadAttention": (
        "relative_attention",
        "RelativeMultiHeadAttention",
    ),
    "ray.rllib.models.*MODEL_DEFAULTS": ("model_defaults", "MODEL_DEFAULTS"),
}
# Names that the old modules merely pass on.
TYPE_NAMES = ("ModelConfigDict", "TensorType", "TensorStructType")
FLATTEN = "ray.rllib.models.modelv2.flatten"
VIEW_REQUIREMENT = "ray.rllib.*.ViewRequirement"
MEMORY_VIEWS = "memory_views"
CORE_WRAPPERS = {
    "use_lstm": ("lstm", "with_lstm"),
    "use_attention": ("attention", "with_attention"),
}
"""The options that put a recurrent core and new heads on top of a model."""

RUN_POLICY, RUN_CRITIC, INITIAL_STATE, BUILD = (
    "_run_policy",
    "_run_critic",
    "_initial_state",
    "_build",
)
RENAMED_METHODS = {
    "forward": RUN_POLICY,
    "value_function": RUN_CRITIC,
    "get_initial_state": INITIAL_STATE,
}
HOOKS = (*RENAMED_METHODS, "forward_rnn", "custom_loss", "metrics")

# What RLModule and the generated code keep on the instance.
RESERVED = frozenset(
    """
    config catalog observation_space inference_only learner_only action_dist_cls framework
    setup get_state set_state is_stateful unwrapped compile compute_values
    _forward _forward_train _forward_inference _forward_exploration
    forward_train forward_inference forward_exploration compute_self_supervised_loss
    get_inference_action_dist_cls get_exploration_action_dist_cls get_train_action_dist_cls
    get_ctor_args_and_kwargs get_metadata get_checkpointable_components as_multi_rl_module
    save_to_path restore_from_path from_checkpoint _is_setup _is_stateful _catalog_ctor_error
    history memory_views keywords _run_policy _run_critic _initial_state _build
    """.split()
)

# What the wrappers for DQN's heads, target networks, the LSTM and attention keep there.
RESERVED_BY_WRAPPERS = frozenset(
    """
    noisy epsilon_schedule compute_q_values _q_layer _q_support _run_lstm _lstm_extras
    forward_target make_target_networks get_target_network_pairs _target_network
    _run_attention _earlier_steps
    """.split()
)

# The keys that algorithms and wrappers add to a module's `model_config`.
ADDED_KEYS = frozenset(
    """
    num_outputs hiddens dueling double_q num_atoms v_min v_max std_init epsilon noisy twin_q
    policy_model_config q_model_config
    """.split()
)

# The old defaults that a single read can spell out. Any other key needs the block of them all.
COMMON_DEFAULTS: dict[str, Any] = {
    "fcnet_hiddens": [256, 256],
    "fcnet_activation": "tanh",
    "conv_filters": None,
    "conv_activation": "relu",
    "post_fcnet_hiddens": [],
    "post_fcnet_activation": "relu",
    "free_log_std": False,
    "no_final_linear": False,
    "vf_share_layers": True,
    "use_lstm": False,
    "use_attention": False,
    "max_seq_len": 20,
    "lstm_cell_size": 256,
    "lstm_use_prev_action": False,
    "lstm_use_prev_reward": False,
    "_time_major": False,
}
_OTHER_OLD_KEYS = """
    _disable_* _use_default_native_models always_check_shapes attention_* *_initializer
    *_initializer_config custom_* dim encoder_latent_dim framestack grayscale log_std_clip_param
    lstm_use_prev_action_reward zero_mean
""".split()

SAMPLE_BATCH_KEYS = {
    "CUR_OBS": "obs",
    "NEXT_OBS": "new_obs",
    "EPS_ID": "eps_id",
}


def is_old_model_key(key: str) -> bool:
    return key in COMMON_DEFAULTS or fits(key, *_OTHER_OLD_KEYS)


def old_base(name: object) -> OldBase | None:
    return _old_base_named(name) if isinstance(name, str) else None


@cache
def _old_base_named(name: str) -> OldBase | None:
    return next((base for base in OLD_BASES if fits(name, base.pattern)), None)


def fits(name: object, *patterns: str) -> bool:
    return isinstance(name, str) and names.fits(name, patterns)
