"""Follows a job's log from the side: indexes its lines, notes when it grew, and blanks out secrets.

The job never waits for this. Standard library only.
"""

import os
import struct
import time

from ds_jupyter.jobs.folder import BLOCK, JobFolder

COUNT = struct.Struct("<Q")
MOMENT = struct.Struct("<Qd")
TRUNCATED = b"\n[ds_jupyter: something emptied this log while the job ran]\n"


class LogKeeper:
    def __init__(self, folder: JobFolder, secrets: list[str]) -> None:
        self._folder = folder
        self._secrets = [os.fsencode(secret) for secret in secrets]
        self._longest = max(map(len, self._secrets), default=0)
        self._log = os.open(folder.log, os.O_RDWR | os.O_CREAT, 0o666)
        self._index = os.open(folder.index, os.O_WRONLY | os.O_CREAT, 0o666)
        self._timeline = os.open(folder.timeline, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        # While this file exists, readers stop at the offset in it, so that they never see a secret.
        self._checked = os.open(folder.checked, os.O_WRONLY | os.O_CREAT, 0o666) if secrets else None
        self._offset = self._lines = self._noted_offset = 0
        self._noted_at = 0.0
        self._last_bytes = b""
        self._publish(0)

    def size(self) -> int:
        return os.fstat(self._log).st_size

    def scan(self, blocks: int = 256) -> bool:
        """Take in what is new, a bounded amount at a time. Returns whether more is waiting."""
        if os.pread(self._log, len(self._last_bytes), self._offset - len(self._last_bytes)) != self._last_bytes:
            self._start_over()
        while blocks and (chunk := os.pread(self._log, BLOCK - self._offset % BLOCK, self._offset)):
            blocks -= 1
            self._offset += len(chunk)
            self._lines += chunk.count(b"\n")
            window = self._blank(self._last_bytes + chunk)
            self._last_bytes = window[-max(self._longest, 32) :]
            if self._offset % BLOCK == 0:
                os.pwrite(self._index, COUNT.pack(self._lines), (self._offset // BLOCK - 1) * COUNT.size)
        if self._offset != self._noted_offset:
            self._publish(self._offset - self._possible_secret_start())
            if (now := time.time()) - self._noted_at >= 1:
                os.write(self._timeline, MOMENT.pack(self._offset, now))
                self._noted_at, self._noted_offset = now, self._offset
        return not blocks

    def finish(self) -> None:
        try:
            while self.scan():
                pass
        finally:
            self._folder.checked.unlink(missing_ok=True)
            for descriptor in (self._log, self._index, self._timeline, self._checked):
                if descriptor is not None:
                    os.close(descriptor)

    def _blank(self, window: bytes) -> bytes:
        """Overwrite in place, with the same length and line breaks, so that no offset moves."""
        for secret in self._secrets:
            found = window.find(secret)
            while found >= 0:
                stars = b"\n".join(b"*" * len(line) for line in secret.split(b"\n"))
                os.pwrite(self._log, stars, self._offset - len(window) + found)
                window = window[:found] + stars + window[found + len(secret) :]
                found = window.find(secret, found + len(secret))
        return window

    def _possible_secret_start(self) -> int:
        """How many of the last bytes could be the first part of a secret that is still being written."""
        end = self._last_bytes
        lengths = (
            n for s in self._secrets for n in range(1, len(s)) if s[n - 1 : n] == end[-1:] and end.endswith(s[:n])
        )
        return max(lengths, default=0)

    def _publish(self, offset: int) -> None:
        if self._checked is not None:
            os.pwrite(self._checked, COUNT.pack(offset), 0)

    def _start_over(self) -> None:
        self._offset = self._lines = self._noted_offset = 0
        self._last_bytes = b""
        self._publish(0)
        os.ftruncate(self._index, 0)
        os.ftruncate(self._timeline, 0)
        self._folder.reading.unlink(missing_ok=True)
        with self._folder.log.open("ab") as log:
            log.write(TRUNCATED)
