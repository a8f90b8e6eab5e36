"""Registers, shared memory and SASS instructions of each compiled CUDA kernel."""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SETS = ["newhope1024", "newhope2048", "paper1024", "paper2048"]
MODULE_SETS = ["kyber512", "kyber768", "kyber1024", "lightsaber", "saber", "firesaber"]
UNIT_INPUTS = ["stem", "plain", "pooled", "merged"]
MAX_INSTRUCTIONS = 9000
MAX_COMPARISON_INSTRUCTIONS = 2000
MAX_CANDIDATE_INSTRUCTIONS = 320
MAX_REGISTERS = 128
KECCAK_TRIPS = 11  # of two rounds each; the first and the last round stand outside the loop
RUN_SEARCH_TRIPS = 24
RUN_SEARCH_BYTES = 512  # more code than that search's loop has, and less than any other
WARP = 32
SEALED_BYTES = 2304
ROW_BYTES = 64

# The most trips of any of a kernel's loops, and the items that a warp takes. An item is a group of
# NewHope, or two blocks of Kyber or Saber: a template of 257 to 512 bits.
# ChaCha20 has 10 double rounds.
SHAPES = {
    "encrypt": (10, 1),
    "reencrypt": (10, 1),
    "decode": (0, 1),
    "ntt": (0, 1),
    "coins": (KECCAK_TRIPS, WARP),
    "compare": (0, 1),
    "open": (0, 1),
}


@dataclass
class Kernel:
    """One kernel, as compiled for one architecture."""

    family: str
    variant: str
    registers: int
    shared_bytes: int
    local_bytes: int
    code: list[tuple[int, str]]

    def loops(self) -> list[tuple[int, int]]:
        """The first and the last address of each."""
        return [
            (int(branch[1], 16), address)
            for address, text in self.code
            if (branch := re.search(r"\bBRA\b.*0x([0-9a-f]+)", text))
            and int(branch[1], 16) < address
        ]

    def instructions_per_candidate(self) -> float:
        """One trip of the seed search's longest loop, which holds two loops of Keccak's rounds.

        Finding a thread's first candidate is left out.
        """
        first, last = max(self.loops(), key=lambda loop: loop[1] - loop[0])
        rounds = [(start, end) for start, end in self.loops() if first < start and end < last]
        if len(rounds) != 2:
            sys.exit("search has a loop that this count does not know")
        total = sum(
            KECCAK_TRIPS if any(start <= address <= end for start, end in rounds) else 1
            for address, _ in self.code
            if first <= address <= last
        )
        return total / WARP

    def instructions_per_item(self) -> float | None:
        """An upper bound on the warp instructions executed, or None if the data decide it."""
        if self.family == "search":
            return self.instructions_per_candidate()
        if self.family not in SHAPES:
            return None
        trips, items = SHAPES[self.family]
        loops = self.loops()
        total = 0
        for address, text in self.code:
            sizes = [end - start for start, end in loops if start <= address <= end]
            if len(sizes) > (1 if trips else 0):
                sys.exit(f"{self.family} has a loop that this count does not know")
            if text == "NOP":
                continue
            total += 1 if not sizes else RUN_SEARCH_TRIPS if sizes[0] < RUN_SEARCH_BYTES else trips
        return total / items

    def stores_fill_rows(self) -> bool:
        """Whether a thread stores one word in each 64-byte row of a ciphertext, off one address.

        A warp writes the whole ciphertext, so each such instruction then fills two sectors.
        """
        stores = [text for _, text in self.code if "STG" in text]
        places = [re.search(r"\.U16 .*\[(R\d+)[.\w]*(?:\+(0x\w+))?\]", text) for text in stores]
        offsets = sorted(int(place[2] or "0", 16) for place in places if place)
        one_address = len({place[1] if place else None for place in places}) == 1
        return one_address and offsets == list(range(0, SEALED_BYTES, ROW_BYTES))


def cuobjdump(option: str, architecture: str, library: Path) -> str:
    command = ["cuobjdump", option, "-arch", architecture, str(library)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def read_kernels(architecture: str, library: Path) -> dict[tuple[str, str], Kernel]:
    """The project's own kernels, by family and variant."""
    usage = {
        match[1]: dict(re.findall(r"(\w+):(\d+)", match[2]))
        for match in re.finditer(
            r"Function (\S+):\s+(REG.*)", cuobjdump("-res-usage", architecture, library)
        )
    }
    kernels: dict[tuple[str, str], Kernel] = {}
    for listing in cuobjdump("-sass", architecture, library).split("Function : ")[1:]:
        symbol = listing.split()[0]
        name = re.match(
            r"_ZN8faceveil.*?\d([a-z_]+)_kernel(?:IL(i|b|\w*?SetE|\w*?InputE)(\d+))?", symbol
        )
        if not name:
            continue
        variant = name[3] or ""
        if (name[2] or "").endswith("SetE"):
            variant = (MODULE_SETS if "mlwe" in symbol else SETS)[int(variant)]
        elif (name[2] or "").endswith("InputE"):
            variant = UNIT_INPUTS[int(variant)]
        if (name[1], variant) in kernels:
            sys.exit(f"two kernels are named {name[1]}, and one would go unchecked")
        used = {key: int(value) for key, value in usage[symbol].items()}
        code = re.findall(r"^\s+/\*([0-9a-f]{4,})\*/\s+(.*?)\s*;", listing, re.MULTILINE)
        kernels[name[1], variant] = Kernel(
            family=name[1],
            variant=variant,
            registers=used["REG"],
            shared_bytes=used["SHARED"],
            local_bytes=used["STACK"] + used["LOCAL"],
            code=[(int(address, 16), text) for address, text in code],
        )
    return kernels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, nargs="+", help="archives of CUDA objects")
    parser.add_argument("--arch", default="sm_90")
    arguments = parser.parse_args()
    kernels: dict[tuple[str, str], Kernel] = {}
    for library in arguments.libraries:
        kernels |= read_kernels(arguments.arch, library)
    if not kernels:
        number = arguments.arch.removeprefix("sm_")
        sys.exit(
            f"the build has no code for {arguments.arch}; "
            f"run FACEVEIL_CUDA_ARCHITECTURES={number} scripts/build"
        )

    print(f"| Kernel, {arguments.arch} | Registers | Shared | Local | Length | Per item |")
    print("|---|--:|--:|--:|--:|--:|")
    for _, kernel in sorted(kernels.items()):
        per_item = kernel.instructions_per_item()
        print(
            f"| {f'{kernel.family} {kernel.variant}'.strip()} | {kernel.registers} "
            f"| {kernel.shared_bytes} | {kernel.local_bytes} | {len(kernel.code)} "
            f"| {'' if per_item is None else round(per_item)} |"
        )

    fused = kernels["encrypt", "newhope1024"]
    total = sum(k.instructions_per_item() or 0 for k in (fused, kernels["coins", "1024"]))
    comparison = kernels["compare", "kyber512"].instructions_per_item() or 0
    candidate = kernels["search", ""].instructions_per_candidate()
    checks = {
        f"newhope1024 encryption, hashing included, takes {total:.0f} warp instructions a group, "
        f"within {MAX_INSTRUCTIONS}": total <= MAX_INSTRUCTIONS,
        f"it has at most {MAX_REGISTERS} registers": fused.registers <= MAX_REGISTERS,
        "its stores are coalesced": fused.stores_fill_rows(),
        "it reads its tables 16 bytes at a time": not any(
            re.search(r"LDG\.E(\.CONSTANT)? ", text) for _, text in fused.code
        ),
        f"a kyber512 comparison takes {comparison:.0f} warp instructions, "
        f"within {MAX_COMPARISON_INSTRUCTIONS}": 0 < comparison <= MAX_COMPARISON_INSTRUCTIONS,
        f"a candidate for a device's seed takes {candidate:.0f} warp instructions, "
        f"within {MAX_CANDIDATE_INSTRUCTIONS}": candidate <= MAX_CANDIDATE_INSTRUCTIONS,
        # The stand-in cannot see this: nvcc has compiled std::popcount to 0, without a warning.
        "the search counts bits": any("POPC" in text for _, text in kernels["search", ""].code),
        f"two blocks of each YuNet unit share a multiprocessor, at {MAX_REGISTERS} registers": all(
            kernels["unit", variant].registers <= MAX_REGISTERS for variant in UNIT_INPUTS
        ),
        "no kernel spills": all(kernel.local_bytes == 0 for kernel in kernels.values()),
    }
    print()
    for claim, holds in checks.items():
        print(f"- {'ok' if holds else 'FAILED'}: {claim}")
    sys.exit(0 if all(checks.values()) else 1)


if __name__ == "__main__":
    main()
