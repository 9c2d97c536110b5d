"""Times Riskline through the interfaces that people use: `make benchmark`."""

import argparse
import compileall
import os
import tempfile
from pathlib import Path

from benchmarks.speed import commands, dashboard, inputs, service, webhooks
from cli.progress import show_progress
from ml.cores import cores
from ml.training.corpus import clone_missing

PARTS = {
    "start": commands.start,
    "review": commands.review,
    "scan": commands.scan,
    "locate": commands.locate,
    "backtest": commands.backtest,
    "train": commands.train,
    "app": service.latency,
    "throughput": service.throughput,
    "webhooks": webhooks.load,
    "dashboard": dashboard.pages,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("clones", type=Path, help="as DIR/owner/name; those missing are cloned")
parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART")
arguments = parser.parse_args()

clones = arguments.clones.expanduser().absolute()
clone_missing(clones, list(inputs.REPOSITORIES.values()), "https://github.com", show_progress)
for package in ("bot", "cli", "ml", "worker"):  # as pip does when it installs them
    compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
print(f"{cores()} cores; load {os.getloadavg()[0]:.1f}")
with tempfile.TemporaryDirectory() as folder:
    for part in arguments.only:
        print(f"\n{part}", flush=True)
        PARTS[part](inputs.Bench(clones, Path(folder)))
