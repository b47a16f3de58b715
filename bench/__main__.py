"""`python -m bench [name ...]`"""

import os
import pkgutil
import platform
import sys
from importlib import import_module

import bench


def run(wanted: list[str]) -> None:
    names = [found.name for found in pkgutil.iter_modules(bench.__path__) if not found.name.startswith("_")]
    if unknown := [name for name in wanted if name not in names]:
        sys.exit(f"There is no benchmark {unknown[0]!r}. There are: {', '.join(names)}.")
    print(f"{platform.system()}, {os.cpu_count()} CPUs, Python {platform.python_version()}")
    for name in wanted or names:
        if main := getattr(import_module(f"bench.{name}"), "main", None):
            print(f"\n{name} (load average {os.getloadavg()[0]:.1f})", flush=True)
            # A benchmark that takes options of its own must not take these names for them.
            sys.argv = [name]
            main()


if __name__ == "__main__":
    run(sys.argv[1:])
