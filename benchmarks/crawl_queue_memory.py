"""Peak memory of `build-dataset crawl` with a long queue, against one a tenth as long.

Each run queues its URLs from a file and then fetches some of them from a loopback site, in one process.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TARGET = 1.5
COMMAND = [sys.executable, "-m", "spanmill"]


class Question(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = f'<html><span class="ask-title">{self.path}</span><div accuse="aContent">An answer.</div></html>'
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass


def peak_mebibytes(port: int, urls: int, pages: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        seeds = Path(folder, "urls.txt")
        with seeds.open("w") as file:
            file.writelines(f"http://127.0.0.1:{port}/question/{n * 7919 % 10**10}.html\n" for n in range(urls))
        subprocess.run([*COMMAND, "init", folder], check=True, capture_output=True)
        crawl = ["crawl", "-w", folder, "--urls-from", seeds, "--delay", "0", "--max-pages", str(pages), "--json"]
        started = time.perf_counter()
        with subprocess.Popen([*COMMAND, *crawl], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            summary = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - started
    assert (summary["pages"], summary["queued"]) == (pages, urls - pages), summary
    peak = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    print(f"{urls:>10,} URLs queued and {pages:,} fetched: {peak:4.0f} MiB at the peak, {seconds:.1f} s")
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--pages", type=int, default=500)
    options = parser.parse_args()
    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), Question) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        short, long = (peak_mebibytes(server.server_port, n, options.pages) for n in (options.urls // 10, options.urls))
    print(f"ratio {long / short:.2f}, target at most {TARGET}")
    sys.exit(0 if long / short <= TARGET else 1)


if __name__ == "__main__":
    main()
