"""The Hub's address, the user's token, cache and offline switch, as the `hf` command has them."""

import os
import re
from pathlib import Path

from huggingface_hub import constants

from onnxcov.base.errors import OnnxcovError, cause_of

DEFAULT_ENDPOINT = "https://huggingface.co"
PUBLIC_HOSTS = ("huggingface.co", "hf.co")


def hub_endpoint() -> str:
    return os.environ.get("HF_ENDPOINT", "").strip().rstrip("/") or DEFAULT_ENDPOINT


def is_offline() -> bool:
    return constants.is_offline_mode()


def cache_folder() -> Path:
    return Path(constants.HF_HUB_CACHE).resolve()


def hub_token() -> str:
    """From the environment, or else as `hf auth login` saved it. Empty for a user who has none."""
    if constants.HF_HUB_DISABLE_IMPLICIT_TOKEN or is_offline():
        return ""
    for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"):
        if token := os.environ.get(name, "").strip():
            return _checked(token, f"{name} holds characters that no token has; copy it again")
    try:
        if not Path(constants.HF_TOKEN_PATH).is_file():
            return ""
        from huggingface_hub import get_token  # slow to import; it renews a sign-in that is about to expire

        token = get_token() or ""
    except (OSError, ValueError) as error:
        raise OnnxcovError(
            f"the Hub's saved token cannot be read ({cause_of(error)}); run `hf auth login`, or set HF_TOKEN"
        ) from None
    return _checked(token, "the Hub's saved token holds characters that no token has; run `hf auth login`")


def _checked(token: str, complaint: str) -> str:
    if not re.fullmatch(r"[!-~]*", token):
        raise OnnxcovError(complaint)
    return token
