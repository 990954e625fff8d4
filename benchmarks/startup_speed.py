"""How long `build-dataset --help` and `status` take, against importing Typer."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("build-dataset"))


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        seconds([COMMAND, "init", folder])
        commands = [[sys.executable, "-c", "import typer"], [COMMAND, "--help"], [COMMAND, "status", "-w", folder]]
        timings = [[seconds(command) for command in commands] for _ in range(rounds)]
    peer, help_, status = map(statistics.median, zip(*timings, strict=True))
    print(f"import typer  {peer:.3f} s")
    print(f"--help        {help_:.3f} s  {help_ / peer:.1f} times as long (target: at most 4)")
    print(f"status        {status:.3f} s  {status / peer:.1f} times as long")


if __name__ == "__main__":
    main()
