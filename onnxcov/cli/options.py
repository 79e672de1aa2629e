"""A verb's command line, made from the fields of its request."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from onnxcov.base.errors import OnnxcovError, UsageError
from onnxcov.base.outputs import Kind, Output, guarded
from onnxcov.base.parsing import WORKBOOK_SUFFIXES
from onnxcov.cli.output import Destination
from onnxcov.cli.settings import Setting, settings_for
from onnxcov.commands.options import new_file
from onnxcov.commands.request import ARGUMENT, Option, Parameter, Request

FORMATS = ("text", "json", "csv", "markdown")
_FORMAT_OF_SUFFIX = {
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".xml": "junit",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".h": "c",
    ".config": "ort",
}
_PLACES = ("FILE", "DIR", "PATH", "PROFILE")
_OUTPUT_HELP = "Write the result to this file, by default in the format that its ending names, such as .xlsx."

plot_option = click.option(
    "--plot", type=new_file, metavar="FILE", help="Also draw it, as .png, .svg or .pdf."
)


def verb(
    name: str,
    request: type[Request],
    formats: Sequence[str] = FORMATS,
    kinds: Mapping[str, Kind] | None = None,
) -> Callable[[Callable[..., int | None]], click.Command]:
    """The function gets the request, a `Destination` if there are `formats`, and its own click options.

    `kinds` says what `-o` holds in a format, where that is more than a result.
    """
    return lambda function: Verb(name, request, function, formats, kinds or {})


def guard(request: Request, outputs: Iterable[Output] = ()) -> None:
    """Refuses, before the work, to replace a file of the user's."""
    checked = guarded([*outputs, *request.files_written()], request.files_read())
    click.get_current_context().with_resource(checked)


def with_same(request: type[Request], next_verb: str) -> str:
    """A command line with those of this one's options that the request has, as they were typed."""
    names, typed = {p.name for p in request.parameters()}, click.get_current_context().meta[__name__]
    return shlex.join(["onnxcov", next_verb, *(word for name, word in typed if name in names)])


class Verb(click.Command):
    def __init__(
        self,
        name: str,
        request: type[Request],
        function: Callable[..., int | None],
        formats: Sequence[str],
        kinds: Mapping[str, Kind],
    ) -> None:
        self._request, self._function, self._formats, self.kinds = request, function, formats, kinds
        self.fields = {parameter.name: parameter for parameter in request.parameters()}
        params = [*map(_click_parameter, self.fields.values()), *getattr(function, "__click_params__", ())]
        if formats:
            choice = click.Choice(formats, case_sensitive=False)
            params.append(
                click.Option(["--format"], True, type=choice, default=formats[0], help="Output format.")
            )
        if formats and "output" not in self.fields:
            params.append(
                click.Option(["-o", "--output", "to_file"], type=new_file, metavar="FILE", help=_OUTPUT_HELP)
            )
        super().__init__(name, params=params, callback=self._call, help=function.__doc__)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = self._spelt_out(args)
        values, _, given = self.make_parser(ctx).parse_args(list(typed))
        ctx.meta[__name__] = words = []
        for option, times in Counter(given).items():
            if isinstance(option, click.Option) and (field := self.fields.get(option.name or "")):
                flag, value = max(option.opts, key=len), values[field.name]
                if times > 1 and field.is_given_once:  # click would take the last
                    raise click.UsageError(f"{flag} takes one value; give it once", ctx)
                for each in value if option.multiple else [value]:
                    words += [(field.name, word) for word in (flag, each) if isinstance(word, str)]
        if not ctx.resilient_parsing and not {"-h", "--help"} & set(typed):
            named = {
                name
                for name, value in values.items()
                if value and isinstance(value, str | list | tuple | bool)
            }
            ctx.default_map = self._settings(ctx, named)
        return super().parse_args(ctx, typed)

    @property
    def keys(self) -> dict[str, click.Option]:
        """Its options, as settings name them."""
        options = (param for param in self.params if isinstance(param, click.Option))
        return {flag[2:]: option for option in options for flag in option.opts if flag.startswith("--")}

    def _settings(self, ctx: click.Context, typed: set[str]) -> dict[str, Any]:
        """By the option's name. Those that do not go with a stronger one are left out."""
        defaults: dict[str, Any] = {}
        verb_name = ctx.parent.command.name if ctx.parent and ctx.parent.parent else self.name
        for setting in settings_for(verb_name or "", self.keys, lambda: _all_keys(ctx)):
            option = self.keys[setting.key]
            try:
                defaults[name := option.name or ""] = self._value(ctx, option, setting)
            except (click.BadParameter, ValueError) as error:
                raise OnnxcovError(f"{setting.where}: {getattr(error, 'message', error)}") from None
            defaults = {key: value for key, value in defaults.items() if key not in self._excluded_by(name)}
        left_out = {other for name in typed for other in self._excluded_by(name)}
        left_out |= self._request.settings_ignored(typed)
        given = {"", *typed, *defaults.keys() - left_out}
        left_out |= {name for name, field in self.fields.items() if field.option.needs not in given}
        return {name: value for name, value in defaults.items() if name not in left_out}

    def _excluded_by(self, name: str) -> tuple[str, ...]:
        return self.fields[name].option.overrides if name in self.fields else ()

    def _value(self, ctx: click.Context, option: click.Option, setting: Setting) -> Any:
        field, words = self.fields.get(option.name or ""), setting.words(option.multiple)
        if field and field.option.bare and len(words) == 1 and words[0].lower() in ("true", "false"):
            return field.option.bare if words[0].lower() == "true" else None
        if len(words) != 1 and not option.multiple and (setting.key != "backend" or not words):
            raise ValueError("give one value")
        if setting.folder and (option.metavar in _PLACES or (field and field.option.reads)):
            is_written = not field or field.option.writes or setting.key == "output"
            words = [str(there) if (there := setting.folder / w).exists() or is_written else w for w in words]
        value = words if option.multiple else words[0]
        option.type_cast_value(ctx, value)
        return value

    def _spelt_out(self, words: list[str]) -> list[str]:
        """An option with a `bare` value takes the next word only if that is one of its choices."""
        bare = {field.flags[0]: field for field in self.fields.values() if field.option.bare}
        return [
            f"{word}={bare[word].option.bare}"
            if word in bare and after.lower() not in bare[word].choices
            else word
            for word, after in zip(words, [*words[1:], ""], strict=False)
        ]

    def _call(self, /, **values: Any) -> int | None:
        for name, field in self.fields.items():
            if field.option.takes_rest:
                values[name] += tuple(click.get_current_context().args)
        request = self._request(
            **{name: field.gathered(values.pop(name)) for name, field in self.fields.items()}
        )
        if not self._formats:
            return self._function(request, **values)
        out = self._destination(values.pop("format"), values.pop("to_file", None))
        outputs = [Output(out.path, "-o", self.kinds.get(out.format, "result"))] if out.path else []
        guard(request, outputs + [Output(path, "--plot", "chart") for path in [values.get("plot")] if path])
        return self._function(request, out, **values)

    def _destination(self, output_format: str, path: Path | None) -> Destination:
        if path is None or path == Path("-"):
            return Destination(output_format)
        named = _FORMAT_OF_SUFFIX.get(path.suffix.lower(), "")
        is_default = (
            click.get_current_context().get_parameter_source("format") is not ParameterSource.COMMANDLINE
        )
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            if path.suffix.lower() != ".xlsx" or not (is_default or output_format == "csv"):
                raise UsageError("a workbook ends in .xlsx, and holds the table of --format csv")
            return Destination("csv", path)
        return Destination(named if is_default and named in self._formats else output_format, path)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UsageError as error:
            raise click.UsageError(str(error), ctx) from None

    def make_context(self, *arguments: Any, **extra: Any) -> click.Context:
        rest = any(field.option.takes_rest for field in self.fields.values())
        return super().make_context(*arguments, **extra, allow_extra_args=rest)


def _all_keys(ctx: click.Context) -> dict[str, set[str]]:
    def of(command: click.Command | None) -> set[str]:
        if isinstance(command, click.Group):
            return {key for inner in command.commands.values() for key in of(inner)}
        return set(command.keys) if isinstance(command, Verb) else set()

    root = ctx.find_root().command
    assert isinstance(root, click.Group)
    return {name: of(root.get_command(ctx, name)) for name in root.list_commands(ctx)}


def _completions(option: Option, _ctx: click.Context, _param: click.Parameter, typed: str) -> list[Any]:
    """Names where some fit, and otherwise files. In a list between commas, the last is completed."""
    from click.shell_completion import CompletionItem

    before, comma, last = typed.rpartition(",")
    names = [before + comma + name for name in option.names() if name.lower().startswith(last.lower())]
    return names or [CompletionItem(typed, "dir" if option.metavar == "DIR" else "file")]


def _click_parameter(field: Parameter) -> click.Parameter:
    option, required = field.option, field.default is MISSING
    shared: dict[str, Any] = {"metavar": option.metavar, "required": required}
    if field.choices:
        shared["type"] = click.Choice(field.choices, case_sensitive=False)
    elif option.parse:
        shared["type"] = field.parsed
    if option.names is not tuple or option.reads or option.metavar in _PLACES:
        shared["shell_complete"] = partial(_completions, option)
    if option.flags == ARGUMENT:
        return click.Argument([field.name], nargs=-1 if field.container else 1, **shared)
    if not required and not field.container:
        shared["default"] = field.default
    shown = option.shown_default or ("" if field.kind is bool or required else field.default)
    shown = f"{shown:g}" if isinstance(shown, float) else shown
    return click.Option(
        [*field.flags, field.name],
        help=f"{option.help}  [default: {shown}]" if shown else option.help,
        is_flag=field.kind is bool or None,
        multiple=bool(field.container),
        **shared,
    )
