"""`make benchmark`: prints a Markdown table of medians."""

import argparse
import os

from lab import binaries
from lab.control_plane import ControlPlane

from .job import CALICO, versions
from .parts import PARTS

parser = argparse.ArgumentParser(prog="make benchmark PARTS=", description=__doc__)
parser.add_argument("parts", nargs="*", default=PARTS, help=f"some of: {' '.join(PARTS)}")
parser.add_argument("--rounds", type=int, default=5)
arguments = parser.parse_args()
if set(arguments.parts) - set(PARTS):
    parser.error(f"The parts are: {' '.join(PARTS)}.")
if not CALICO.exists():
    parser.error("POSTBOOT_UPSTREAM names no folder of official manifests. `make upstream` fills one.")

print(f"{os.cpu_count()} cores, Kubernetes {binaries.NEWEST}, {versions()}. Medians of {arguments.rounds} rounds.\n")
print("| Work: A, B | A | B | B against A |\n|---|---|---|---|", flush=True)
for name in arguments.parts:
    with ControlPlane(binaries.NEWEST) as one, ControlPlane(binaries.NEWEST) as other:
        for row in PARTS[name](one, other, arguments.rounds):
            print("|", " | ".join(map(str, row)), "|", flush=True)
