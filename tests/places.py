from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
LIGHT = Path(find_spec("onnx").origin).parent / "backend/test/data/light"
