"""Times one pass of YuNet over 640x480 beside ONNX Runtime's."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

SHAPE = (1, 3, 480, 640)


def first_result(*command: str | Path) -> Any:
    return json.loads(subprocess.run([*command, "--json"], check=True, capture_output=True).stdout)


def session_for(path: str) -> Any:
    """The file names one size of picture, which nothing in its graph depends on."""
    model = onnx.load(path)
    for dimension, size in zip(model.graph.input[0].type.tensor_type.shape.dim, SHAPE, strict=True):
        dimension.dim_value = size
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def main() -> None:
    programs, rounds = Path(sys.argv[1]), int(sys.argv[2])
    model = first_result(programs / "faceveil", "models")["models"][0]
    if model["state"] != "verified":
        sys.exit("run 'faceveil models --download' first")
    session = session_for(model["path"])
    picture = {"input": np.random.default_rng(0).integers(0, 256, SHAPE).astype(np.float32)}
    bench = (programs / "faceveil-bench", "detect/yunet", "--threads", "1", "--backend", "simd")
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(first_result(*bench)[0]["seconds_per_item"])
        samples = []
        for _ in range(50):
            start = time.perf_counter()
            session.run(None, picture)
            samples.append(time.perf_counter() - start)
        theirs.append(statistics.median(samples))
    for name, times in (("faceveil", ours), (f"ONNX Runtime {onnxruntime.__version__}", theirs)):
        low, median, high = (1e3 * pick(times) for pick in (min, statistics.median, max))
        print(f"{name:22}{median:6.2f} ms, from {low:.2f} to {high:.2f}")
    print(f"{statistics.median(theirs) / statistics.median(ours):.2f} times as fast")


if __name__ == "__main__":
    main()
