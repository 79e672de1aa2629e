"""The same faults as a program that imports little. With three paths as arguments it does one case."""

import os
import shutil
import signal
import struct
import sys
import time
from pathlib import Path


def work(model, inputs, outputs):
    content, output = Path(model).read_bytes(), Path(outputs, "output_0.pb")
    if b"Neg" in content:
        print("about to die", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    if b"Abs" in content:
        time.sleep(600)
    if b"Tanh" in content:
        return "unsupported no Tanh yet"
    if b"Cos" in content:
        return "error out of registers"
    if b"Exp" not in content:
        shutil.copy(Path(inputs, "output_0.pb"), output)
    if b"Sigmoid" in content:
        data = output.read_bytes()
        output.write_bytes(data[:-4] + struct.pack("<f", struct.unpack("<f", data[-4:])[0] * 1.001))
    return "ok"


if __name__ == "__main__":
    if len(sys.argv) == 4:
        sys.exit({"ok": 0, "unsupported": 77, "error": 1}[work(*sys.argv[1:]).split()[0]])
    with Path("starts").open("a") as starts:
        starts.write("started\n")
    for line in sys.stdin:
        print("error: this is only a log line")
        print("result:", work(*line.rstrip("\n").split("\t")), flush=True)
        if "--leave" in sys.argv:
            break
