"""The `generate-shell-completion` command."""

import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def generate_shell_completion(shell: str) -> None:
    """Print the script that completes commands, options and rule codes in SHELL.

    \b
    For bash, put this line in ~/.bashrc:
      eval "$(rllib-migrate generate-shell-completion bash)"
    """
    from click.shell_completion import shell_complete

    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "rllib-migrate", "_RLLIB_MIGRATE_COMPLETE", f"{shell}_source")
