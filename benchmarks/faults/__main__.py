"""Run Riskline through faults on loopback, print the figures, and fail if a promise was broken."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.faults.run import broken_promises, fault_run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--deliveries", type=int, default=1000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--embedded", action="store_true", help="no Postgres and no Redis")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    figures = fault_run(Path(folder), options.deliveries, options.seed, embedded=options.embedded)
    print(json.dumps(figures, indent=2))
    if broken := broken_promises(figures):
        sys.exit(f"{Path(folder, 'log').read_text()}\nBroken: {', '.join(broken)}")
