"""The next verb's command line for the same plan, ready to copy."""

import shlex
from dataclasses import fields

import click

from onnxcov.cli.corpus import Corpus
from onnxcov.cli.plan_options import PlanOptions

_CARRIED = {field.name for options in (PlanOptions, Corpus) for field in fields(options)}


class PlanningCommand(click.Command):
    """Remembers how the options that choose the plan and the models were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = list(args)
        rest = super().parse_args(ctx, args)
        values, _, given = self.make_parser(ctx).parse_args(typed)
        ctx.meta[__name__] = words = []
        for option in dict.fromkeys(option for option in given if option.name in _CARRIED):
            its_values = values[option.name or ""]
            for value in its_values if option.multiple else [its_values]:
                words += [max(option.opts, key=len), *([value] if isinstance(value, str) else [])]
        return rest


def with_same_plan(verb: str) -> str:
    return shlex.join(["onnxcov", verb, *click.get_current_context().meta[__name__]])
