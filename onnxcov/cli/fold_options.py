"""`--fold` and `--lower`: counting a model as it would be once rewritten."""

from collections.abc import Sequence
from typing import Any, get_args

import click

from onnxcov.census.folding import FoldMode, cannot_tell
from onnxcov.census.records import Census
from onnxcov.cli.options import grouped
from onnxcov.cli.output import note
from onnxcov.rewriting.records import Rewriting

_LEVELS = get_args(FoldMode)


class _LevelOption(click.Option):
    """Takes the next word only if it is a level, so that `--fold model.onnx` names a model."""

    def add_to_parser(self, parser: Any, ctx: click.Context) -> None:
        super().add_to_parser(parser, ctx)
        parse = parser.parse_args
        parser.parse_args = lambda args: parse(_with_level(args))


def _with_level(words: Sequence[str]) -> list[str]:
    return [
        "--fold=constant" if word == "--fold" and following.lower() not in _LEVELS else word
        for word, following in zip(words, [*words[1:], ""], strict=False)
    ]


fold_option = click.option(
    "--fold",
    cls=_LevelOption,
    type=click.Choice(_LEVELS, case_sensitive=False),
    metavar="[static]",
    help="Leave out what can be computed before run time; with static, once input sizes are fixed.",
)
"""In the argument `fold`: None, `constant` or `static`."""

lower_option = click.option("--lower", is_flag=True, help="Fold, and let operators be said in others.")
fold_options = grouped("rewriting", Rewriting, fold_option, lower_option)


def note_blind_spots(census: Census, rewriting: Rewriting) -> None:
    """Says where the census knows too little for what was asked."""
    if rewriting and (sentence := cannot_tell(census, rewriting.lower)):
        note(sentence)
