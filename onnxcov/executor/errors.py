"""Why a model did not run. Each cause has its own class, so that callers can give it its own status."""

from collections.abc import Iterable

from onnxcov.base.errors import ModelError


class ExecutorError(ModelError):
    """Any failure of the executor. `node` describes the innermost node at fault, once that is known."""

    node = ""

    def __str__(self) -> str:
        return f"{self.node}: {super().__str__()}" if self.node else super().__str__()


class InvalidError(ExecutorError):
    """The model, or an input given to it, breaks the ONNX specification."""


class UnsupportedError(ExecutorError):
    """The model may be valid, but it needs something that the executor does not do."""


class TooLargeError(UnsupportedError):
    """A tensor is over the executor's limit, or there is no memory left for it."""


class KernelError(ExecutorError):
    """A kernel failed in a way that it did not foresee: unsuitable inputs, or a fault of its own."""


class MissingWeightsError(ExecutorError):
    """The file that holds the model's weights is absent or cut short."""


class NoKernelError(ExecutorError):
    """Operators that have no kernel (`missing`) or lie outside the allowed set (`refused`)."""

    def __init__(self, missing: Iterable[str] = (), refused: Iterable[str] = ()) -> None:
        self.missing, self.refused = tuple(sorted(missing)), tuple(sorted(refused))
        super().__init__(self.missing, self.refused)

    @property
    def ops(self) -> tuple[str, ...]:
        return tuple(sorted({*self.missing, *self.refused}))

    def __str__(self) -> str:
        causes = {"no kernel for": self.missing, "not among the allowed kernels:": self.refused}
        return "; ".join(f"{cause} {', '.join(ops)}" for cause, ops in causes.items() if ops)
