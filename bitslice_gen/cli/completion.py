"""`bsgen completion`: the script that teaches a shell to complete commands, options and names."""

import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for a shell's tab completion.

    \b
    In ~/.bashrc:  eval "$(bsgen completion bash)"
    In ~/.zshrc:   eval "$(bsgen completion zsh)"
    For fish:      bsgen completion fish > ~/.config/fish/completions/bsgen.fish
    """
    kind = get_completion_class(shell)
    assert kind, "click knows all three shells"
    click.echo(kind(context.find_root().command, {}, "bsgen", "_BSGEN_COMPLETE").source())
