#!/usr/bin/python3
"""Delay and endurance on live inputs: live.py DATA [--only delay|endurance]

Delay plays dog.mp4 (720p) into a pipe at 30 frames a second, and times each frame from its last
byte to its record. Endurance watches memory and descriptors, and needs Linux's /proc.
"""

import argparse
import itertools
import json
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from report import output_of, print_table

RATE = 30
SECONDS = 10
H264 = ("-c:v", "libx264", "-preset", "veryfast", "-tune", "zerolatency")


def encode(clip: Path, *options: str) -> bytes:
    return output_of("ffmpeg", "-v", "error", "-nostdin", "-i", clip, "-an", *options, "-")


def raw_frames(clip: Path, width: int, height: int, count: int) -> tuple[bytes, list[bytes]]:
    """A YUV4MPEG header, and frames that run forwards and back so that they loop with no cut."""
    data = encode(clip, "-s", f"{width}x{height}", "-frames:v", str(count), "-f", "rawvideo")
    size = width * height * 3 // 2
    frames = [b"FRAME\n" + data[at : at + size] for at in range(0, len(data), size)]
    return f"YUV4MPEG2 W{width} H{height} F{RATE}:1 C420\n".encode(), frames + frames[-2:0:-1]


def transport_frames(clip: Path) -> list[bytes]:
    """H.264 in a transport stream, cut where each frame starts."""
    data = encode(clip, *H264, "-f", "mpegts")
    start_of_video = b"\x47\x41\x00"
    starts = [at for at in range(0, len(data), 188) if data.startswith(start_of_video, at)]
    edges = [0, *starts[1:], len(data)]
    return [data[begin:end] for begin, end in itertools.pairwise(edges)]


def nut_frames(clip: Path, folder: Path) -> list[bytes]:
    """H.264 in NUT, cut where each frame ends."""
    data, path = encode(clip, *H264, "-f", "nut"), folder / "stream.nut"
    path.write_bytes(data)
    listing = output_of("ffprobe", "-v", "error", "-show_packets", "-of", "json", path)
    ends = [int(packet["pos"]) + int(packet["size"]) for packet in json.loads(listing)["packets"]]
    return [data[begin:end] for begin, end in itertools.pairwise([0, *ends])]


def delay_row(name: str, command: list[str], frames: list[bytes]) -> list[object]:
    sent: list[float] = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdin and run.stdout
        pipe = run.stdin

        def play() -> None:
            for number, frame in enumerate(frames):
                if sent:
                    time.sleep(max(0, sent[0] + number / RATE - time.monotonic()))
                pipe.write(frame)
                pipe.flush()
                sent.append(time.monotonic())
            pipe.close()

        time.sleep(1)  # The program has loaded before the camera starts.
        player = threading.Thread(target=play)
        player.start()
        seen = [(time.monotonic(), json.loads(line)["frame"]) for line in run.stdout]
        player.join()
    delays = [1000 * (moment - sent[number]) for moment, number in seen]
    median, worst = np.percentile(delays, [50, 99])
    return [name, len(frames), len(frames) - len(seen), f"{median:.1f}", f"{worst:.1f}"]


def measure_delay(kinegate: str, clip: Path, folder: Path) -> None:
    header, loop = raw_frames(clip, 1280, 720, 100)
    raw = [loop[number % len(loop)] for number in range(RATE * SECONDS)]
    raw[0] = header + raw[0]
    records = [kinegate, "run", "-", "--live", "-q", "-y", "--frames", "-"]
    recording = [*records, "-o", str(folder / "delay.mp4")]
    print_table(
        ["Input and outputs", "Frames", "Dropped", "Median, ms", "99th percentile, ms"],
        [
            delay_row("Raw frames; records", records, raw),
            delay_row("Raw frames; records and video", recording, raw),
            delay_row("H.264 in NUT; records and video", recording, nut_frames(clip, folder)),
            delay_row("H.264 in MPEG-TS; records and video", recording, transport_frames(clip)),
        ],
    )


def footprint(process: int) -> tuple[float, int]:
    """Resident megabytes, and open descriptors."""
    status = Path(f"/proc/{process}/status").read_text()
    kilobytes = int(status.split("VmRSS:")[1].split()[0])
    return kilobytes / 1024, len(list(Path(f"/proc/{process}/fd").iterdir()))


def endurance_row(name: str, samples: list[tuple[float, int]]) -> list[object]:
    early, late = samples[len(samples) // 10], samples[-1]
    return [name, f"{early[0]:.1f}", f"{late[0]:.1f}", early[1], late[1]]


def endure_frames(command: list[str], clip: Path, count: int) -> list[object]:
    header, loop = raw_frames(clip, 96, 64, 100)
    samples = []
    with subprocess.Popen([*command, "-"], stdin=subprocess.PIPE) as run:
        assert run.stdin
        run.stdin.write(header)
        for number in range(1, count + 1):
            run.stdin.write(loop[number % len(loop)])
            if number % 1000 == 0:
                samples.append(footprint(run.pid))
    assert run.returncode == 0
    return endurance_row(f"{count:,} frames", samples)


def endure_outages(command: list[str], clip: Path, count: int) -> list[object]:
    """An MJPEG camera that hangs up after five frames, and comes back at another size."""
    sizes = ["320x180", "160x90"]
    images = [encode(clip, "-s", size, "-frames:v", "1", "-f", "mjpeg") for size in sizes]
    head = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=edge\r\n\r\n"
    part = b"--edge\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
    samples = []
    with socket.create_server(("127.0.0.1", 0)) as camera:
        camera.settimeout(30)
        url = f"http://127.0.0.1:{camera.getsockname()[1]}/"
        with subprocess.Popen([*command, url], stderr=subprocess.DEVNULL) as run:
            try:
                for visit in range(count + 1):
                    with camera.accept()[0] as client:
                        client.recv(4096)
                        samples.append(footprint(run.pid))
                        client.sendall(head)
                        for _ in range(5):
                            client.sendall(part % (len(images[visit % 2]), images[visit % 2]))
                            time.sleep(0.01)
            finally:
                run.terminate()
    assert run.returncode == 0
    return endurance_row(f"{count} reconnections", samples)


def measure_endurance(kinegate: str, clip: Path, folder: Path) -> None:
    command = [kinegate, "run", "-q", "-y", "-o", str(folder / "long.mp4")]
    command += ["--frames", str(folder / "frames.jsonl"), "--events", str(folder / "events.jsonl")]
    print_table(
        ["Run", "MB after a tenth", "MB at the end", "Descriptors after a tenth", "At the end"],
        [endure_frames(command, clip, 100_000), endure_outages(command, clip, 200)],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--kinegate", default="build/kinegate")
    parser.add_argument("--only", choices=["delay", "endurance"])
    arguments = parser.parse_args()
    clip = arguments.data / "clips/test/dog.mp4"
    with tempfile.TemporaryDirectory() as folder:
        for name, measure in [("delay", measure_delay), ("endurance", measure_endurance)]:
            if arguments.only in (None, name):
                measure(arguments.kinegate, clip, Path(folder))


if __name__ == "__main__":
    main()
