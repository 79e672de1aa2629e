"""Messages that quote a user's file."""

from pathlib import Path

from onnxcov.base.wording import printable

MOST_CHARACTERS = 800


def one_short_line(words: str) -> str:
    """A cell may hold anything, at any length. The cause stands first and the fix last, so both stay."""
    if len(words) <= MOST_CHARACTERS and words.isprintable():
        return words
    from onnxcov.base.privacy import without_secrets

    line = printable(without_secrets(words))  # first, as an address that is cut may not be seen as one
    half = MOST_CHARACTERS // 2
    return line if len(line) <= MOST_CHARACTERS else f"{line[:half]} … {line[-half:]}"


def at_line(path: Path, line: int, words: str) -> str:
    return f"{path}, line {line}: {one_short_line(words)}"
