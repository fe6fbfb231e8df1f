#!/usr/bin/python3
"""Three cameras left running through every mishap: soak.py [--minutes 20]

It needs mediamtx, mosquitto and its clients, and Linux's namespaces for a small disk of its own.
Every server listens on loopback. The status is 1 if anything that was written is lost.
"""

import argparse
import hashlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from report import output_of, print_table

CAMERAS = ("door", "yard", "gate")
RATE = 10
PASS_SECONDS = 15  # Between two passers.
PASSWORD = "hunter2"
RELAY = """{{rtmp: false, hls: false, webrtc: false, srt: false, api: false, metrics: false,
 pprof: false, playback: false, rtspTransports: [tcp], rtspAddress: '127.0.0.1:{port}',
 paths: {{all_others: }}, authInternalUsers: [{{user: me, pass: {password},
 permissions: [{{action: publish}}, {{action: read}}]}}]}}
"""
BROKER = "user root\nlistener {port} 127.0.0.1\nallow_anonymous true\npersistence true\n"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def await_port(port: int) -> None:
    for _ in range(600):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise SystemExit(f"nothing listens on port {port}")


class Webhook(BaseHTTPRequestHandler):
    is_up = True

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_up = Webhook.is_up
        if is_up:
            with Path("posted.txt").open("ab") as posted:
                posted.write(body + b"\n")
        self.send_response_only(204 if is_up else 503)
        self.end_headers()


class Site:
    """The programs, by name, and what is noted of them. It works in the current folder."""

    def __init__(self, kinegate: Path) -> None:
        self.kinegate = kinegate
        self.relay, self.broker = free_port(), free_port()
        self.webhook = HTTPServer(("127.0.0.1", 0), Webhook)
        self.programs: dict[str, subprocess.Popen[bytes]] = {}
        self.usage: list[list[object]] = []
        self.before_kill: dict[Path, tuple[int, bytes]] = {}
        self.full_from = self.full_until = 0.0
        self.began = time.monotonic()
        Path("relay.yml").write_text(RELAY.format(port=self.relay, password=PASSWORD))
        Path("broker.conf").write_text(BROKER.format(port=self.broker))
        threading.Thread(target=self.webhook.serve_forever, daemon=True).start()

    def start(self, name: str, *words: object) -> None:
        with Path(f"{name}.txt").open("ab") as log:
            self.programs[name] = subprocess.Popen(
                list(map(str, words)), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def stop(self, name: str, how: int = signal.SIGKILL) -> int:
        program = self.programs.pop(name)
        program.send_signal(how)
        return program.wait(60)

    def url(self, camera: str) -> str:
        return f"rtsp://me:{PASSWORD}@127.0.0.1:{self.relay}/{camera}"

    def start_camera(self, name: str) -> None:
        source = ["-v", "error", "-re", "-stream_loop", -1, "-i", "scene.mp4", "-c", "copy"]
        self.start(name, "ffmpeg", *source, "-rtsp_transport", "tcp", "-f", "rtsp", self.url(name))

    def start_relay(self) -> None:
        self.start("relay", "env", "MTX_MOQ=false", "mediamtx", "relay.yml")
        await_port(self.relay)

    def start_broker(self) -> None:
        self.start("broker", "mosquitto", "-c", "broker.conf")
        await_port(self.broker)

    def start_kinegate(self) -> None:
        self.start(
            "kinegate",
            *(self.kinegate, "run", *map(self.url, CAMERAS), "--threads", 1),
            *("--events", "disk/events.jsonl", "--keep", "1d"),
            *("--clips", "disk/{name}/clip-%06d.mp4", "--snapshots", "disk/{name}/{clock}.jpg"),
            *("--unmarked", "-o", "disk/{name}/all-%06d.mp4", "--segment", 60),
            *("--webhook", f"http://127.0.0.1:{self.webhook.server_port}/"),
            *("--mqtt", f"mqtt://127.0.0.1:{self.broker}"),
            *("--for", "door", "--zone", "porch=40,40,280,200"),
            *("--for", "yard", "--line", "path=160,0,160,240"),
        )

    def open(self) -> None:
        self.start_relay()
        self.start_broker()
        session = ["-c", "-i", "soak", "-q", 1, "-v", "-t", "kinegate/#"]
        self.start("heard", "mosquitto_sub", "-h", "127.0.0.1", "-p", self.broker, *session)
        for name in CAMERAS[:2]:
            self.start_camera(name)
        self.start_kinegate()

    def measure(self) -> None:
        process = Path(f"/proc/{self.programs['kinegate'].pid}")
        pages = int((process / "statm").read_text().split()[1])
        counts = [len(list((process / part).iterdir())) for part in ("fd", "task")]
        minute = round((time.monotonic() - self.began) / 60)
        self.usage.append([minute, f"{pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.1f}", *counts])

    # ---- Mishaps, each of which lasts `seconds` ----

    def unplug_camera(self, seconds: float) -> None:
        self.stop("door")
        time.sleep(seconds)
        self.start_camera("door")

    def freeze_camera(self, seconds: float) -> None:
        self.programs["yard"].send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self.stop("yard")
        self.start_camera("yard")

    def cut_network(self, seconds: float) -> None:
        for name in ("relay", *CAMERAS):
            self.stop(name)
        time.sleep(seconds)
        self.start_relay()
        for name in CAMERAS:
            self.start_camera(name)

    def restart_broker(self, seconds: float) -> None:
        self.stop("broker", signal.SIGTERM)
        time.sleep(seconds)
        self.start_broker()

    def refuse_posts(self, seconds: float) -> None:
        Webhook.is_up = False
        time.sleep(seconds)
        Webhook.is_up = True

    def fill_disk(self, seconds: float) -> None:
        self.full_from = time.time()
        with suppress(OSError), Path("disk/filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))
        time.sleep(seconds)
        Path("disk/filler").unlink()
        self.full_until = time.time()

    def kill(self, seconds: float) -> None:
        self.stop("kinegate")
        for path in Path("disk").glob("**/*.*"):
            if path.is_file():
                data = path.read_bytes()
                self.before_kill[path] = len(data), hashlib.sha256(data).digest()
        time.sleep(seconds / 10)
        self.start_kinegate()

    def live_through(self, seconds: float) -> None:
        mishap_seconds = min(30, seconds / 20)
        mishaps: dict[int, Callable[[float], None]] = {
            1: lambda _: self.start_camera("gate"),
            3: self.unplug_camera,
            5: self.freeze_camera,
            7: self.cut_network,
            9: self.restart_broker,
            11: self.refuse_posts,
            13: self.fill_disk,
            16: self.kill,
        }
        for twentieth in range(1, 21):
            time.sleep(max(0, self.began + twentieth * seconds / 20 - time.monotonic()))
            if twentieth in (2, 6, 10, 13, 16, 20):
                self.measure()
            if twentieth in mishaps:
                mishaps[twentieth](mishap_seconds)


def make_scene() -> None:
    still = f"color=gray:320x240:r={RATE}:d={PASS_SECONDS},noise=alls=30,noise=alls=3:allf=t"
    inputs = ["-f", "lavfi", "-i", still, "-f", "lavfi", "-i", f"testsrc2=48x48:r={RATE}"]
    passing = ["-filter_complex", "overlay=x='(t-8)*120':y=100:shortest=1"]
    coding = ["-preset", "veryfast", "-tune", "zerolatency", "-g", RATE, "-crf", 30]
    output_of("ffmpeg", "-v", "error", *inputs, *passing, *coding, "scene.mp4")


def frames_in(video: Path) -> int:
    """-1 if any of it cannot be decoded."""
    count = ["-count_frames", "-show_entries", "stream=nb_read_frames", "-of", "csv=p=0"]
    done = subprocess.run(["ffprobe", "-v", "error", *count, video], capture_output=True, text=True)
    return int(done.stdout) if done.stdout.strip().isdigit() and not done.stderr else -1


def is_unchanged(path: Path, size: int, digest: bytes) -> bool:
    return path.exists() and hashlib.sha256(path.read_bytes()[:size]).digest() == digest


def judge(site: Site) -> bool:
    logged = Path("disk/events.jsonl").read_text().splitlines()
    posted = Path("posted.txt").read_text().splitlines()
    heard = [line.split(" ", 1) for line in Path("heard.txt").read_text().splitlines()]
    published = [body for topic, body in heard if topic.endswith("/event")]
    every = {*logged, *posted, *published}
    events = [json.loads(line) for line in every]
    frames = {path: frames_in(path) for path in Path("disk").glob("*/*.mp4")}
    snapshots = {Path(event["snapshot"]) for event in events if "snapshot" in event}
    clips = {Path(event["clip"]) for event in events if "clip" in event}
    begun_when_full = [
        event
        for event in events
        if site.full_from - 2 < datetime.fromisoformat(event["clock"]).timestamp() < site.full_until
    ]
    unsaved = {Path(event["clip"]) for event in begun_when_full if "clip" in event} - set(frames)
    faults = {
        "Events that the webhook missed": len(every - set(posted)),
        "Events that MQTT missed": len(every - set(published)),
        "Events that the log missed": len(every - set(logged)),
        "Videos with damage": sum(count <= 0 for count in frames.values()),
        "Clips that are named and missing": len(clips - set(frames) - unsaved),
        "Snapshots that are named and not whole": sum(
            not (path.exists() and path.read_bytes().endswith(b"\xff\xd9")) for path in snapshots
        ),
        "Files that lost bytes after the kill": sum(
            not is_unchanged(path, *before) for path, before in site.before_kill.items()
        ),
        "Passwords printed": (Path("kinegate.txt").read_text() + "".join(every)).count(PASSWORD),
    }
    counts = {
        "Events": len(every),
        "Clips that found no room": len(unsaved),
        "Events that came twice": len(posted + published) - len(set(posted)) - len(set(published)),
        "Videos": len(frames),
        "Snapshots": len(snapshots),
    }
    print_table(["What", "Count"], [*counts.items(), *faults.items()])
    print_table(["Minute", "Memory, MB", "Descriptors", "Threads"], site.usage)
    kinds = ["motion_start", "cross", "signal_lost", "signal_back", "disk_full"]
    tally = Counter((event["source"], event["type"]) for event in events)
    recorded = Counter[str]()
    for path, count in frames.items():
        recorded[path.parent.name] += count if path.name.startswith("all") else 0
    print_table(
        ["Camera", "Seconds in segments", "Passers in those", *kinds],
        [
            [name, recorded[name] // RATE, recorded[name] // RATE // PASS_SECONDS]
            + [tally[name, kind] for kind in kinds]
            for name in CAMERAS
        ],
    )
    return not any(faults.values())


def soak(kinegate: Path, minutes: float) -> bool:
    make_scene()
    site = Site(kinegate)
    try:
        site.open()
        site.live_through(minutes * 60)
        status = site.stop("kinegate", signal.SIGTERM)
        time.sleep(2)  # For the subscriber to print the last of it.
    finally:
        for name in list(site.programs):
            site.stop(name)
    print(Path("kinegate.txt").read_text(), file=sys.stderr)
    return judge(site) and status == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--kinegate", type=Path, default="build/kinegate")
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.folder:
        with tempfile.TemporaryDirectory() as name:
            again = [sys.executable, *sys.argv, "--folder", name]
            sys.exit(subprocess.call(["unshare", "--map-root-user", "--mount", *again]))
    kinegate = arguments.kinegate.resolve()
    os.chdir(arguments.folder)
    os.environ["PATH"] += ":/usr/sbin"
    Path("disk").mkdir()
    output_of("mount", "-t", "tmpfs", "-o", "size=256m", "soak", "disk")
    sys.exit(not soak(kinegate, arguments.minutes))


if __name__ == "__main__":
    main()
