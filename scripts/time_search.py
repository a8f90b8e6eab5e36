"""Times an idface gallery beside an unprotected search by FAISS's IndexFlatIP."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import faiss
import numpy as np

DIM = 512
TOP = 10
BETAS = (63, 170, 341)


def timed(command: list[str], folder: Path) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    return time.perf_counter() - start, done.stdout


def enrol(match: list[str], folder: Path, identities: int) -> None:
    """Leaves the gallery, its key, its rows and a noisy copy of the last row in the folder."""
    random = np.random.default_rng(0)
    rows = random.standard_normal((identities, DIM), dtype=np.float32)
    np.save(folder / "rows.npy", rows)
    np.save(folder / "probe.npy", rows[-1:] + random.standard_normal(DIM, dtype=np.float32))
    (folder / "ids.txt").write_text("".join(f"person-{row}\n" for row in range(identities)))
    timed([*match, "keygen", "--scheme", "idface", "-o", "k"], folder)
    timed([*match, "create", "g.db", "-r", "k.pub", "--dim", str(DIM)], folder)
    seconds, _ = timed([*match, "enroll", "g.db", "rows.npy", "--ids", "ids.txt"], folder)
    size = sum(file.stat().st_size for file in folder.glob("g.db*"))
    print(f"Enrolment: {seconds:.1f} s, for {size / 1e9:.3f} GB on disk", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("--identities", type=int, default=1_000_000)
    parser.add_argument("--threads", type=int, default=faiss.omp_get_max_threads())
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    common = ["--threads", str(arguments.threads), "--backend", "simd", "--quiet"]
    match = [str(arguments.programs.resolve() / "faceveil-match"), *common]
    bench = [str(arguments.programs.resolve() / "faceveil-bench"), *common, "identify", "--json"]
    faiss.omp_set_num_threads(arguments.threads)

    samples: defaultdict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        enrol(match, folder, arguments.identities)
        index = faiss.IndexFlatIP(DIM)
        index.add(np.load(folder / "rows.npy", mmap_mode="r"))
        probe = np.load(folder / "probe.npy")
        for _ in range(arguments.rounds):
            _, rows = timed([*bench, "--identities", str(arguments.identities)], folder)
            for row in json.loads(rows):
                samples[row["case"]].append(row["seconds_per_item"])
            for beta in BETAS * 3:
                start = time.perf_counter()
                best = index.search(probe, TOP)[1][0, 0]
                samples["FAISS"].append(time.perf_counter() - start)
                options = ["--beta", str(beta), "--top", str(TOP), "--scores", "-i", "k.key"]
                seconds, found = timed(
                    [*match, "identify", "g.db", "probe.npy", "--threshold", "50", *options], folder
                )
                if not found.splitlines()[1].startswith(f"0,person-{best},"):
                    raise SystemExit(f"FAISS found row {best}, and faceveil:\n{found}")
                samples[f"the whole command, beta {beta}"].append(seconds)

    for case, times in samples.items():
        median = statistics.median(times)
        print(
            f"{case:30}{1e3 * median:8.1f} ms{median / statistics.median(samples['FAISS']):7.2f}x"
        )


if __name__ == "__main__":
    main()
