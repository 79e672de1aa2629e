"""What a verb is asked. Each field of a request is one option, on the command line and in Python."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import MISSING, dataclass, field, fields
from os import PathLike, fspath
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Self, Union, dataclass_transform, get_args, get_origin

from onnxcov.base.errors import UsageError
from onnxcov.base.outputs import Kind, Output
from onnxcov.base.wording import did_you_mean


class Console(NamedTuple):
    """Where a verb speaks while it works. By default, nowhere."""

    note: Callable[[str], object] = str
    warn: Callable[[str], object] = str
    progress: Callable[[int, str], AbstractContextManager[Callable[[int], object]]] = lambda _total, _unit: (
        nullcontext(lambda _steps: None)
    )


class Option(NamedTuple):
    """Stands in a field's `Annotated` type: a bool is a flag, a Literal a choice, a tuple may be repeated."""

    help: str = ""
    metavar: str | None = None
    parse: Callable[[str], Any] | None = None
    """From text to the value, or to one entry of a tuple or mapping. It raises ValueError."""
    flags: str = ""
    """Where they are not the field's name. `ARGUMENT` for one that has none."""
    shown_default: str = ""
    reads: bool = False
    """It may name a file that the run reads, which no output may then replace."""
    writes: Kind | None = None
    once: bool = False
    """A second one is refused, as for one that `reads`. Otherwise it overrides the first."""
    bare: str = ""
    """Its value where it is given with none."""
    overrides: tuple[str, ...] = ()
    """The options that do not go with it, whose settings it therefore sets aside."""
    needs: str = ""
    """The option without which its setting does not apply."""
    names: Callable[[], Iterable[str]] = tuple
    """What a shell offers for it."""
    takes_rest: bool = False
    """Further values may follow it without its flag."""


ARGUMENT = "ARGUMENT"


class Parameter(NamedTuple):
    """A field of a request, with what its type says."""

    name: str
    option: Option
    default: Any
    """MISSING for one that is required."""
    container: type | None
    kind: Any

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    @property
    def flags(self) -> list[str]:
        return (self.option.flags or f"--{self.name.replace('_', '-')}").split()

    @property
    def is_given_once(self) -> bool:
        return not self.container and (self.option.once or self.option.reads)

    def parsed(self, given: Any) -> Any:
        """It raises ValueError. The default, and what is not text or a number, stay as they are."""
        given = fspath(given) if isinstance(given, PathLike) else given
        if self.choices and given not in self.choices:
            raise ValueError(f"{given!r} is not one of {', '.join(self.choices)}")
        is_text = isinstance(given, str | int | float) and given is not self.default
        return self.option.parse(str(given)) if self.option.parse and is_text else given

    def gathered(self, values: Any) -> Any:
        return {key: v for part in values for key, v in part.items()} if self.container is Mapping else values

    def from_python(self, given: Any) -> Any:
        """A value as one would type it: `"90%"` or `90`, one name or several."""
        if self.container is Mapping and isinstance(given, Mapping):
            given = [f"{key}={value}" for key, value in given.items()]
        try:
            if not self.container:
                return self.parsed(given)
            return self.gathered(
                tuple(map(self.parsed, [given] if isinstance(given, str | PathLike) else given))
            )
        except ValueError as error:
            raise UsageError(f"{self.name}: {error}") from None


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
@dataclass(frozen=True, eq=False, repr=False)
class Request:
    """A subclass is a frozen dataclass of keywords, without the methods that would slow the start."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)

    @classmethod
    def parameters(cls) -> Iterator[Parameter]:
        """A verb's own come before those that it shares."""
        order = [name for base in cls.__mro__ for name in vars(base).get("__annotations__", ())]
        for each in sorted(fields(cls), key=lambda each: order.index(each.name)):
            kind, option = get_args(each.type)
            if get_origin(kind) in (Union, UnionType):
                kind = next(part for part in get_args(kind) if part is not NoneType)
            container = get_origin(kind) if get_origin(kind) in (tuple, Mapping) else None
            default = each.default if each.default_factory is MISSING else each.default_factory()
            yield Parameter(each.name, option, default, container, get_args(kind)[0] if container else kind)

    @classmethod
    def from_python(cls, **options: Any) -> Self:
        """Options that are None keep their default."""
        known = {parameter.name: parameter for parameter in cls.parameters()}
        for name in options.keys() - known.keys():
            raise UsageError(f"no such option: {name}{did_you_mean(name, known)}")
        return cls(**{name: known[name].from_python(v) for name, v in options.items() if v is not None})

    @classmethod
    def settings_ignored(cls, typed: Collection[str]) -> set[str]:
        """The options whose settings do not apply, given those that were typed."""
        return set()

    def files_read(self) -> Iterator[Path]:
        for parameter in self.parameters():
            given = getattr(self, parameter.name) if parameter.option.reads else ()
            for name in given if isinstance(given, tuple) else [given]:
                if isinstance(name, str | Path):  # a table may be picked as FILE#NAME
                    yield from (Path(name), Path(str(name).rpartition("#")[0]))

    def files_written(self) -> Iterator[Output]:
        for parameter in self.parameters():
            if (kind := parameter.option.writes) and (path := getattr(self, parameter.name)):
                yield Output(path, parameter.flags[0], kind)
