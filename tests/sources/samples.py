"""Files to serve, and ways to look at what came of them."""

import hashlib
import io
import random
import tarfile
from pathlib import Path

from onnx import TensorProto, helper

from onnxcov.sources.records import STATE_FOLDER
from tests.models import chain


def heavy(op="Relu", weights=4, each=100_000, seed=0, producer=""):
    """A model that adds some weights to its input, one after another, and ends in `op`."""
    model, noise = chain(*["Add"] * weights, op), random.Random(seed)
    for index, node in enumerate(model.graph.node[:weights]):
        node.input.append(f"w{index}")
        shape, content = [each // 16, 4], noise.randbytes(each // 16 * 16)
        model.graph.initializer.append(
            helper.make_tensor(f"w{index}", TensorProto.FLOAT, shape, content, True)
        )
    model.producer_name = producer
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return model.SerializeToString()


def light(*ops):
    return chain(*ops or ["Relu"]).SerializeToString()


def with_external_data(location):
    """A model whose one weight, of 16 bytes, lies at `location`."""
    model = chain("Add")
    model.graph.node[0].input.append("w")
    weight = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[4])
    weight.data_location = TensorProto.EXTERNAL
    weight.external_data.add(key="location", value=location)
    weight.external_data.add(key="length", value="16")
    return model.SerializeToString()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def pointer_to(content):
    facts = f"oid sha256:{sha256(content)}\nsize {len(content)}\n"
    return b"version https://git-lfs.github.com/spec/v1\n" + facts.encode()


def archive(members):
    """A .tar.gz of names with their bytes. A string stands for a link to it."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, content
                tar.addfile(entry)
            else:
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def held(folder="out"):
    """The content of every file under its final name."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and STATE_FOLDER not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def ops_by_model(outcome):
    assert outcome.code == 0, outcome.err
    return {model["name"]: model["ops"] for model in outcome.json["models"]}


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name
