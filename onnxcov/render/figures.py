"""The look that all charts share, and saving them."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import followed, write_file
from onnxcov.base.wording import printable

BLUE, ORANGE, GREEN, GREY = "#2563eb", "#d97706", "#059669", "#6b7280"
_UNDATED = {"png": {"Software": None}, "svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


@contextmanager
def chart(width: float = 8, height: float = 4.5) -> Iterator[tuple[Figure, Axes]]:
    """A figure to draw on inside the block, where `$` in a label is plain text. Sizes are in inches."""
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 10, "axes.titlelocation": "left"}):
        figure = Figure(figsize=(width, height), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_axisbelow(True)
        yield figure, axes


def label(text: str, most: int = 44) -> str:
    """Untrusted text, cut to fit a chart."""
    text = printable(text)
    return text if len(text) <= most else "…" + text[1 - most :]


def image(figure: Figure, kind: str) -> bytes:
    """The figure as `png`, `svg` or `pdf`; the same figure gives the same bytes."""
    buffer = io.BytesIO()
    style = matplotlib.rc_context({"svg.hashsalt": "onnxcov", "svg.fonttype": "none"})
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format=kind, dpi=130, metadata=_UNDATED[kind])
    return buffer.getvalue()


def save(figure: Figure, path: Path) -> None:
    kind = path.suffix.lower().lstrip(".")
    if kind not in _UNDATED:
        raise OnnxcovError(f"{path}: cannot draw that kind of file; end the name in .png, .svg or .pdf")
    write_file(followed(path), image(figure, kind))
