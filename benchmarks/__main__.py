"""Print the table: `python -m benchmarks [NAME ...]`."""

import pkgutil
import sys
from importlib import import_module
from pathlib import Path


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = sys.argv[1:] or [module.name for module in modules if module.name != "__main__"]
    print("| Workload | Peer | Ratio | Measured |\n| --- | --- | --- | --- |")
    for name in names:
        module = import_module(f"benchmarks.{name}")
        for workload, peer, ratio, detail in getattr(module, "run_benchmarks", tuple)():
            ratio_text = f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"
            print(f"| {workload} | {peer} | {ratio_text} | {detail} |", flush=True)


if __name__ == "__main__":
    main()
