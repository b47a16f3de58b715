"""Writes constraints.txt from the environment that runs it. Use the oldest supported Python."""

from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

TARGET = Path(__file__).resolve().parents[1] / "constraints.txt"
HEADER = """\
# The versions that `make` installs. The supported ranges are in pyproject.toml.
# To renew them, upgrade .venv and run: .venv/bin/python scripts/write_constraints.py
"""
OLDEST_PYTHON = "3.11.0"
UNPINNED = {"ds-jupyter", "pip", "setuptools", "wheel"}


def pin(package: Distribution) -> str:
    line = f"{canonicalize_name(package.name)}=={package.version}"
    # Some releases refuse early patch levels, such as Debian 12's 3.11.2. There the installer picks another.
    unmet = [s for s in SpecifierSet(package.metadata.get("Requires-Python", "")) if OLDEST_PYTHON not in s]
    marker = " and ".join(sorted(f'python_full_version {s.operator} "{s.version}"' for s in unmet))
    return f"{line}; {marker}" if marker else line


if __name__ == "__main__":
    pins = {pin(package) for package in distributions() if canonicalize_name(package.name) not in UNPINNED}
    TARGET.write_text(HEADER + "".join(f"{line}\n" for line in sorted(pins)))
