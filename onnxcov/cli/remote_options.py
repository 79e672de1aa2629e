"""Options that `fetch` and `scan` share."""

import click

from onnxcov.cli.options import FILE

sources_argument = click.argument("sources", nargs=-1, metavar="SOURCE...")
manifest_option = click.option(
    "--manifest", type=FILE, help="A list of models: all of them, or those that zoo:GLOB picks from it."
)
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    metavar="SECONDS",
    help="Try again when a server sends nothing for this long.  [default: 20]",
)


def require_sources(sources: tuple[str, ...], manifest: object) -> None:
    if not sources and not manifest:
        raise click.UsageError("Missing argument 'SOURCE...'", click.get_current_context())
