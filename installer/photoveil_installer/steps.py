"""Runs the steps of the set-up behind one line of progress. Like `machine`, it needs only Python 3.8."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_LAST_LINES = 12
_CAUSES = {
    r"No space left|not enough space": "The disk is full. Make room, then run this again.",
    r"CERTIFICATE_VERIFY_FAILED|invalid peer certificate": (
        "A server's certificate is not trusted. Check the clock; behind a proxy, put its certificate in PIP_CERT."
    ),
    r"Retrying \(|ConnectionError|timed out|dns error|Failed to download|ENOTFOUND": (
        "The network did not answer. Check it, then run this again."
    ),
    r"Long Path": "A path is too long for Windows. Move this folder nearer to the top of the drive.",
    r"No matching distribution|ResolutionImpossible": (
        "A package is not to be had for this computer, in the version that Photoveil was tested with."
    ),
}


def say(words: str) -> None:
    """To stderr, because stdout may be on its way to a JSON reader."""
    print(words, file=sys.stderr, flush=True)


def output_of(*command: str | Path) -> str:
    """What a program prints; nothing if it is missing or fails."""
    try:
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", timeout=120, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.strip()


@dataclass(frozen=True)
class Steps:
    folder: Path
    log: Path
    """Holds what the last step printed."""

    def succeeds(self, *command: str | Path) -> bool:
        with self.log.open("wb") as log:
            try:
                process = subprocess.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            except OSError as error:
                log.write(str(error).encode(errors="replace"))
                return False
        started = time.monotonic()
        try:
            while process.poll() is None:
                seconds = int(time.monotonic() - started)
                doing = [line for line in self._lines() if not line.startswith("WARNING")][-1:]
                self._show(f"  {seconds // 60}:{seconds % 60:02}  {''.join(doing)}")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.5)
        finally:
            process.kill()
            process.wait()
            self._show("")
        return process.returncode == 0

    def failure(self, what: str) -> str:
        """For the step that has just failed: its last words, and their likely cause."""
        lines = self._lines()
        cause = next((words for sign, words in _CAUSES.items() if re.search(sign, "\n".join(lines))), "")
        last = "".join(f"  {line[:300]}\n" for line in lines[-_LAST_LINES:])
        return f"{last}{what} {cause}".rstrip() + f"\nAll that it printed is in {self.log}"

    def _lines(self) -> list[str]:
        return [line.strip() for line in self.log.read_bytes().decode(errors="replace").splitlines() if line.strip()]

    def _show(self, line: str) -> None:
        if sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1
            plain = "".join(char for char in line if char.isprintable())
            print(f"\r{plain[:width]:{width}}\r", end="", file=sys.stderr, flush=True)
