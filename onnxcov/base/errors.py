"""The errors that reach the user as one line."""


class OnnxcovError(Exception):
    """Something the user can fix. The message names the file or option, the cause and the fix."""


class UsageError(OnnxcovError):
    """Options that are wrong, or do not go together."""


class ModelError(OnnxcovError):
    """One model cannot be used. The message is the cause alone; the caller knows the model's name."""


class ChangedError(ModelError):
    """A file on a server is no longer the one that was read."""


def cause_of(error: BaseException) -> str:
    """Any exception as one short line."""
    if isinstance(error, OnnxcovError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror[:1].lower() + error.strerror[1:]
    message = " ".join(str(error).split())[:400]
    return f"{type(error).__name__}: {message}" if message else type(error).__name__
