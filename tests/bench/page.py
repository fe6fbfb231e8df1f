#!/usr/bin/python3
"""What the page costs on a still, noisy 1080p camera at 25 frames a second: page.py DATA

Everything runs on one thread, for 4 s. The watcher asks for pictures as the page's script does.
"""

import argparse
import socket
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

from recording import make_camera
from report import cost_of, print_table

SECONDS = 4


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def watch(port: int, done: threading.Event, serials: set[str]) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    serial = "0"
    while not done.is_set():
        url = f"http://127.0.0.1:{port}/inputs/0/picture?view=arrows,objects&after={serial}"
        try:
            with opener.open(url, timeout=SECONDS) as reply:
                if reply.read():
                    serials.add(serial := reply.headers["Picture-Serial"])
        except OSError:  # It is not there yet, or has ended.
            time.sleep(0.02)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--kinegate", type=Path, default="build/kinegate")
    arguments = parser.parse_args()
    port, done = free_port(), threading.Event()
    serials: set[str] = set()
    with tempfile.TemporaryDirectory() as name:
        camera = make_camera(arguments.data / "clips/test/dog.mp4", Path(name))
        run = [arguments.kinegate, "run", camera, "--live", "--end", SECONDS, "--threads", 1]
        plain = cost_of(*run, "--events", "-")
        unwatched = cost_of(*run, "--events", "-", "--serve", port)
        threading.Thread(target=watch, args=(port, done, serials), daemon=True).start()
        watched = cost_of(*run, "--events", "-", "--serve", port)
        done.set()
    rows = [
        ("`--events`", plain, 0),
        ("With `--serve`, and nobody watching", unwatched, 0),
        ("With one watcher", watched, len(serials)),
    ]
    print_table(
        ["Run", "Share of a core", "Peak memory, MB", "Pictures a second"],
        [
            [label, f"{cost.cpu_seconds / SECONDS:.0%}", round(cost.megabytes), round(n / SECONDS)]
            for label, cost, n in rows
        ],
    )


if __name__ == "__main__":
    main()
