"""Telling sources apart by their spelling, without importing what remote ones need."""

import hashlib
import re
from pathlib import Path

YAML_SUFFIXES = (".yaml", ".yml")
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".list")

_ADDRESS = re.compile(
    r"""
    (?P<scheme> \b(?!hf:|zoo:)[a-z][a-z0-9+]{1,20}:// | (?<![\w/])https?:/ )  # a Path keeps one slash
    (?: [^\s/?\#]{0,4000}@ )?
    (?: [^\s/?\#:\[]{0,400} : (?!\d*[.,:;)'"]*(?:[\s/?\#]|$)) (?:(?!://).){0,400}@ )?  # / or # in a password
    (?P<path> [^\s?\#]* (?: (?:[ ][^\s?\#:]+){1,20} (?=\?[\w.-]+=) )? )
    (?P<rest> (?: [?\#]\S* (?: [ ][^\s&:]*&[\w.-]+=\S* )* )? )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MODEL_FILE = re.compile(r"\.(onnx\w*|ort|tar\.gz|tgz)$", re.IGNORECASE)
_DIGEST = re.compile(r"~[0-9a-f]{10}(/.*)?")  # in a name, an archive's member may follow
_PICKING = ("id", "file", "filename", "name", "model", "path")
_HARMLESS = (
    *(*_PICKING, "v", "version", "versionid", "generation", "rev", "revision", "ref", "branch", "tag"),
    *("download", "dl", "raw", "export", "alt", "format"),
)
# What S3, Google Cloud, Azure, Alibaba, Tencent and the common CDNs add when they sign an address.
_SIGNING = re.compile(
    r"x-(amz|goog|oss|cos|obs|tos|xet)-.*|q-.*|response-.*|rsc[cdelt]|x-id|.*signature|sig|sign|hmac"
    r"|s[vtersip]|spr|sip|srt|sdd|ses|sk(oid|tid|[tesv])|expires?|expiry|exp|policy|key-pair-id|keyname"
    r"|.*access(key)?id|security-token|auth_key|nonce|hdnts|__token__"
)
_CREDENTIAL = re.compile(
    r".*(token|secret|password|key|auth|credentials?)|pass|pwd|jwt|authorization|session|md5"
)


def is_remote(source: str) -> bool:
    return bool(re.match(r"zoo:|hf:|[a-z][a-z0-9+]+://", source, re.IGNORECASE))


def is_manifest(source: str) -> bool:
    named = source.lower().endswith(YAML_SUFFIXES + SHEET_SUFFIXES) and ".onnx." not in Path(source).name
    return named and not is_remote(source) and not Path(source).is_dir()


def without_secrets(text: str) -> str:
    """Any text with each address in it as it may be stored and shown, which is also what identifies a model.

    The user, password, fragment and signature go. A parameter that is known to be harmless stays. Any other
    may be a secret, or may pick the file, so a digest stands for it.
    """
    alone = not re.search(r"\s", text)

    def public(found: re.Match[str]) -> str:
        rest = found["rest"]
        kept = rest if alone and not found.start() else rest.rstrip(".,:;)'\"`")  # the sentence's own marks
        path = re.sub(r"(?i);jsessionid=[^/]*", "", found["path"])
        query = _public_query(path, kept.partition("#")[0][1:]) if kept.startswith("?") else ""
        return found["scheme"] + path + query + rest[len(kept) :]

    return _ADDRESS.sub(public, text) if ":/" in text else text


def typed_without_secrets(source: str) -> str:
    """For a source that is no file, and so may be an address that lacks its scheme."""
    if is_remote(source) or not re.search(r"^[^/]*:.*@|\?.*=", source):
        return without_secrets(source)
    return without_secrets("http://" + without_secrets(source)).removeprefix("http://")


def _public_query(path: str, query: str) -> str:
    pairs = [(pair.partition("=")[0].lower(), pair) for pair in query.split("&") if pair]
    # In /download?token=... it may be the token that picks the file.
    named = _MODEL_FILE.search(path) or any(name in _PICKING for name, _ in pairs)
    kept = []
    for name, pair in pairs:
        if _DIGEST.fullmatch(pair) or (
            name in _HARMLESS and re.fullmatch(r"\w+=(?:[\w./+-]|%2[0Ff])*", pair)
        ):
            kept.append(pair)
        elif not _SIGNING.fullmatch(name) and (
            not named or not _CREDENTIAL.fullmatch(name) or _MODEL_FILE.search(pair)
        ):
            kept.append("~" + hashlib.sha256(pair.encode(errors="replace")).hexdigest()[:10])
    return "?" + "&".join(kept) if kept else ""
