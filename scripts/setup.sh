#!/bin/sh
# Brings .venv up to date: pinned packages, this checkout as an editable install, and the lab extension.
set -eu
cd "$(dirname "$0")/.."

fail() {
    echo "$1" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null 2>&1
}

find_python() {
    for candidate in .venv/bin/python python3 python3.13 python3.12 python3.11 python3.14 python; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    has uv && uv python find --no-project '>=3.11' 2>/dev/null
}

create_environment() {
    [ ! -e .venv ] || fail "The .venv here has no working Python 3.11 or later. Delete it and try again."
    if has uv; then
        uv venv --quiet --seed --python "$("$python" -c 'import sys; print(sys.executable)')" .venv
    else
        "$python" -c 'import ensurepip' 2>/dev/null ||
            fail "This Python cannot make environments. Install uv, or python3-venv, and try again."
        "$python" -m venv .venv
    fi
}

install_packages() {
    set -- --quiet --constraint constraints.txt --editable '.[dev]'
    if has uv; then
        uv pip install --compile-bytecode --python .venv/bin/python "$@"
    else
        .venv/bin/python -m pip install "$@"
    fi
}

python=$(find_python) || fail "ds_jupyter needs Python 3.11 or later, and none is on PATH. Install it and try again."
has git || fail "ds_jupyter needs git, which is not on PATH. Install it and try again."
# Before the install, where an installer's own output would bury the line about a missing Node.
"$python" scripts/build_extension.py

[ "$python" = .venv/bin/python ] || create_environment

link=.venv/share/jupyter/labextensions/ds-jupyter
stamp=.venv/.installed-from
# An editable install holds the checkout's path, so moving the checkout calls for a new one.
wanted=$(pwd -P | cat - pyproject.toml constraints.txt jupyter-config/* | cksum)
if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
    echo "Installing Python packages into .venv"
    # Replacing the old install would otherwise delete the bundle through the link.
    rm -rf "$link"
    install_packages
    echo "$wanted" >"$stamp"
fi

# An install copies the bundle. With a link, a rebuild needs only a reload of the page.
if [ ! -L "$link" ]; then
    rm -rf "$link"
    mkdir -p "$(dirname "$link")"
    ln -s "$(pwd -P)/ds_jupyter/labextension" "$link"
fi
