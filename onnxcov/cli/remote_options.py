"""Options that `fetch` and `scan` share."""

import click

from onnxcov.cli import options
from onnxcov.cli.places import FILE

sources_argument = click.argument("sources", nargs=-1, metavar="SOURCE...")
manifest_option = click.option(
    "--manifest", type=FILE, help="A list of models: all of them, or those that zoo:GLOB picks from it."
)
timeout_option = options.timeout_option(20, "a server's silence, after which it is asked again")


def require_sources(sources: tuple[str, ...], manifest: object) -> None:
    if not sources and not manifest:
        raise click.UsageError("Missing argument 'SOURCE...'", click.get_current_context())
