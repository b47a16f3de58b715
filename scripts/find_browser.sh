#!/bin/sh
# Gets the browser tests a Chromium if it can. It never fails: pytest lists the suites that it leaves out.
cd "$(dirname "$0")/.." || exit

for browser in chromium chromium-browser google-chrome google-chrome-stable chrome; do
    if command -v "$browser" >/dev/null 2>&1; then
        exit 0
    fi
done
.venv/bin/python -m playwright install chromium ||
    echo "No Chromium is on PATH and none could be downloaded, so the browser tests will be left out." >&2
