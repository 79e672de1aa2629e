"""The architectures to export, and the forms of each."""

from dataclasses import dataclass, field
from pathlib import Path

import yaml

PRECISIONS = ("fp32", "fp16", "int8", "qdq", "int4")


@dataclass(frozen=True)
class Architecture:
    task: str
    name: str
    """Its `model_type` in transformers, unless `model` names the class."""
    forms: list[str]
    """Each is an exporter and then the conversions to apply, joined by hyphens."""
    model: str = ""
    method: str = "__call__"
    """The part to export, where the parts of a model are deployed one by one."""
    config: dict = field(default_factory=dict)
    inputs: dict = field(default_factory=dict)
    """Shapes, where a name stands for a free size. By default they follow from the model's signature."""
    cache: bool = False

    def file(self, form: str) -> str:
        """It ends in the precision, so that a glob can choose by that."""
        return f"{self.task}/{self.name}/{form}{'' if form.endswith(PRECISIONS) else '-fp32'}.onnx"


def architectures() -> list[Architecture]:
    tasks = yaml.safe_load(Path(__file__).with_name("architectures.yaml").read_text())
    found = []
    for task, section in tasks.items():
        for name, own in section["models"].items():
            settings = section["defaults"] | (own or {})
            forms = [*settings.pop("forms"), *settings.pop("also", [])]
            found.append(Architecture(task, name, forms, **settings))
    return found
