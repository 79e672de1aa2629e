"""For action.sh: prints the check's outputs, and words a failed gate for the top of the job summary."""

import json
import sys
from pathlib import Path

from onnxcov.render.tables import markdown_table, markdown_text

MOST_DROPS = 25


def main(status: str, scratch: Path) -> None:
    result = json.loads((scratch / "check.json").read_text(encoding="utf-8"))
    log = (scratch / "check.log").read_text(encoding="utf-8").splitlines()
    blocks = [f"> [!CAUTION]\n> {markdown_text(line)}\n" for line in log if line.startswith("Failed: ")]
    if dropped := result["backends"][0].get("dropped"):
        rows = [(drop["name"], drop["reason"]) for drop in dropped[:MOST_DROPS]]
        blocks.append(markdown_table(["dropped", "why"], rows))
    (scratch / "verdict.md").write_text("".join(f"{block}\n" for block in blocks), encoding="utf-8")
    gate = result["gate"]
    print(f"covered={gate['covered']}\ntotal={gate['total']}\npassed={json.dumps(status == '0')}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
