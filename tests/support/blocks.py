import functools
import types

from rllib_migrate.codemods.engine.blocks import assemble
from rllib_migrate.templates import Templates


@functools.cache
def load_blocks(*names):
    """The named blocks as a module, assembled as they are for a user's project."""
    module = types.ModuleType("rl_blocks")
    exec(compile(assemble(names, Templates()), "rl_blocks.py", "exec"), vars(module))
    return module
