"""How an operator is written: `Conv` in the default domain, else `com.microsoft.Gelu`."""

DEFAULT_DOMAINS = ("", "ai.onnx")


def operator_name(domain: str, name: str) -> str:
    return name if domain in DEFAULT_DOMAINS else f"{domain}.{name}"


def split_operator(op: str) -> tuple[str, str]:
    """The domain (empty for the default one) and the bare name."""
    domain, _, name = op.rpartition(".")
    return domain, name


def parse_operator(text: str) -> str:
    """An operator as people type it (`ai.onnx.Conv`, `com.microsoft:Gelu`, `onnx::Conv`) in our spelling."""
    domain, name = split_operator(text.strip().removeprefix("onnx::").replace("::", ".").replace(":", "."))
    return operator_name(domain, name)
