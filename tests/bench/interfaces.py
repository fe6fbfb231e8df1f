#!/usr/bin/python3
"""Each command, view, export and library call beside its floor.

tests/bench/interfaces.py BUILD DATA [PART...] [--write]

Times are of the whole process, start-up included, with the default threads. In the tables:

Floor     The same reading and writing with no analysis. ffmpeg decodes the input, or transcodes it
          with the same encoder settings, and dd writes as many bytes as an export has. A view that
          colours every cell is harder to encode, so its floor encodes those same pictures.
Analysis  The CPU time of the stages that the row needs, from --timings --threads 1.
Waste     CPU time less the floor's and the analysis, so drawing and formatting count here. It is
          bold where it exceeds the analysis. A small one can come out negative.
"""

import argparse
import os
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from report import Cost, cost_of, output_of, stage_seconds, table

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/speed.md"

CORES = len(os.sched_getaffinity(0))

Words = tuple[object, ...]

FFMPEG = ("ffmpeg", "-v", "error", "-nostdin", "-y")
# What FFmpeg does in each floor, with kinegate's settings. By default it would repeat frames.
EACH_FRAME = ("-an", "-sn", "-fps_mode", "passthrough")
X264 = ("-c:v", "libx264", "-preset", "veryfast", "-crf", 23)
VP9 = ("-deadline", "realtime", "-cpu-used", 7, "-row-mt", 1, "-lag-in-frames", 0, "-crf", 28)
PNG = ("-frames:v", 1, "-pred", "paeth", "-compression_level", 2)
FLOORS: dict[str, Words] = {
    "decode": ("-f", "null", "-"),
    "H.264": (*X264, "x.mp4"),
    "VP9": (*VP9, "-b:v", 0, "x.webm"),
    "ProRes": ("-c:v", "prores_aw", "-profile:v", 4, "-pix_fmt", "yuva444p10le", "x.mov"),
    "Y4M": ("-strict", -1, "x.y4m"),
    "one PNG": (*PNG, "x.png"),
    "decode, PNG": ("-f", "null", "-", *PNG, "x.png"),
}
SAME_PICTURES = "H.264 of the view"

# The stages whose time counts as analysis.
VELOCITY = ("patches", "velocity")
BOTH_WAYS = (*VELOCITY, "velocity")
OBJECTS = (*VELOCITY, "camera", "objects")
PREDICTION = (*VELOCITY, "next")
EVERYTHING = (*OBJECTS, "next")

VELOCITY_ALONE = "--frames x.jsonl --set frames.from=velocity"


@dataclass
class Case:
    options: str  # Of `kinegate run`.
    stages: Sequence[str]
    floor: str = "decode"
    name: str = ""


class Result(NamedTuple):
    cost: Cost
    written: int  # Bytes.


class Floor(NamedTuple):
    name: str
    cost: Cost


CASES = [
    Case(VELOCITY_ALONE, VELOCITY, name="Velocity alone"),
    Case("--frames x.jsonl --set frames.from=next", PREDICTION, name="Both models alone"),
    Case("--vectors x.npy", VELOCITY),
    Case("--vectors x.csv", VELOCITY),
    Case("--gradients x.npy", VELOCITY),
    Case("--gradients x.csv", VELOCITY),
    Case("--flow %06d.flo", BOTH_WAYS),
    Case("--frames x.jsonl", EVERYTHING),
    Case("--frames x.csv", EVERYTHING),
    Case("--events x.jsonl", OBJECTS),
    Case("--masks x.mkv", OBJECTS),
    Case("--snapshots %06d.jpg", OBJECTS),
    Case("--shots x.csv", (*VELOCITY, "camera")),
    Case("--point a=100,100 --points x.csv", VELOCITY),
    Case("--reference 0 --vectors x.npy", BOTH_WAYS),
    Case("--stabilised x.mp4", (*VELOCITY, "camera"), "H.264"),
    Case("--layer x.mov", PREDICTION, "ProRes"),
    Case("--command true", OBJECTS),
    Case("--clips %06d.mp4", OBJECTS, "H.264"),
    Case("--tracks x.csv", OBJECTS),
    Case("--acceleration x.npy --surprise y.npy", PREDICTION),
    Case("--predicted x.y4m", PREDICTION, "Y4M"),
    Case("--summary x.png", EVERYTHING, "decode, PNG"),
    Case("-o x.png", (), "one PNG"),
    Case("-o x.y4m", PREDICTION, "Y4M"),
    Case("-o x.webm", PREDICTION, "VP9"),
    Case("-o x.mp4", PREDICTION, "H.264"),
    *(
        Case(f"--view {view} -o x.mp4", stages, floor, f"`--view {view}`")
        for view, stages, floor in [
            ("arrows", VELOCITY, "H.264"),
            ("trails", VELOCITY, "H.264"),
            ("objects", OBJECTS, "H.264"),
            ("masks", OBJECTS, "H.264"),
            ("unusual", PREDICTION, "H.264"),
            ("chart", PREDICTION, "H.264"),
            ("hud", PREDICTION, "H.264"),
            ("prediction", PREDICTION, "H.264"),
            ("error", PREDICTION, SAME_PICTURES),
            ("flow", VELOCITY, SAME_PICTURES),
            ("classes", VELOCITY, SAME_PICTURES),
            ("confidence", VELOCITY, SAME_PICTURES),
            ("whitened", (), SAME_PICTURES),
            ("flow --side-by-side", VELOCITY, SAME_PICTURES),
        ]
    ),
]
FLOW_CASES = [
    Case("-o x.flo", VELOCITY, name="`kinegate flow`, .flo"),
    Case("-o x.png", VELOCITY, "decode, PNG", "`kinegate flow`, .png"),
]

INPUTS = {
    "AV1, HDR10": "containers/hdr10_av1.mp4",
    "H.264, 4:4:4": "clips/test/cockatoo.mp4",
    "H.264, interlaced": "containers/made_interlaced_h264.ts",
    "H.264, rotated": "containers/rot90_iphone4s.mov",
    "MJPEG, 4:2:2": "containers/made_mjpeg.avi",
}

SHORT_SECONDS = 5
COLUMNS = ("ms", "CPU ms", "Peak MB")
BESIDE = ("Floor", "Its ms", "Its CPU ms", "Analysis ms", "Waste ms")


def milliseconds(seconds: float) -> str:
    return str(round(1000 * seconds))


def figures(cost: Cost) -> list[str]:
    return [milliseconds(cost.seconds), milliseconds(cost.cpu_seconds), f"{cost.megabytes:.0f}"]


def cost_table(title: str, costs: dict[str, Cost]) -> str:
    return table((title, *COLUMNS), ([name, *figures(cost)] for name, cost in costs.items()))


def compared(name: str, cost: Cost, floor: Floor, analysis: float, waste: float) -> list[str]:
    shown = f"**{milliseconds(waste)}**" if waste > analysis > 0 else milliseconds(waste)
    return [
        name,
        *figures(cost),
        floor.name,
        *figures(floor.cost)[:2],
        milliseconds(analysis),
        shown,
    ]


@dataclass
class Bench:
    """A part is run in rounds, so that a slow spell of the machine's spoils no command's best."""

    build: Path
    data: Path
    scratch: Path
    minutes: float
    results: dict[Words, Result] = field(default_factory=dict)
    this_round: set[Words] = field(default_factory=set)

    def run(self, words: Words) -> Result:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            cost = cost_of(*words, folder=Path(folder))
            return Result(cost, sum(path.stat().st_size for path in Path(folder).rglob("*")))

    def result(self, *words: object) -> Result:
        """Runs the command in each round, and gives the quickest so far."""
        if words not in self.this_round:
            self.this_round.add(words)
            latest = self.run(words)
            # A virtual machine gives idle memory back, and its first use then costs a second a GB.
            if latest.cost.seconds < SHORT_SECONDS:
                latest = min(latest, self.run(words))
            self.results[words] = min(self.results.get(words, latest), latest)
        return self.results[words]

    def cost(self, *words: object) -> Cost:
        return self.result(*words).cost

    def kinegate(self, *words: object) -> Cost:
        return self.cost(self.build / "kinegate", *words)

    def make(self, name: str, *words: object) -> Path:
        path = self.scratch / name
        if not path.exists():
            output_of(*FFMPEG, *words, path)
        return path

    def small(self) -> Path:
        film = self.data / "containers/multi_audio_subs.mkv"
        return self.make("small.mp4", "-i", film, *EACH_FRAME, "-t", 2, "-s", "426x240")

    def large(self) -> Path:
        phone = self.data / "containers/rot90_4k60_android.mp4"
        return self.make("4k.mp4", "-i", phone, "-an", "-c", "copy", "-metadata:s:v", "rotate=0")

    def analysis(self, video: Path, outputs: str) -> dict[str, float]:
        cost = self.kinegate("run", video, *outputs.split(), "--threads", 1, "--timings")
        return stage_seconds(cost.printed)

    def floor(self, reading: Words, name: str, written: int) -> Floor:
        """FFmpeg doing what `name` says. If that is only to decode, dd writes the bytes."""
        name = name if written else "decode"
        cost = self.cost(*FFMPEG, *reading, *EACH_FRAME, *FLOORS[name])
        if name != "decode" or written < 1e5:
            return Floor(name, cost)
        disk = self.cost(
            "dd", "if=/dev/zero", "of=x", "bs=1M", "iflag=count_bytes", f"count={written}"
        )
        both = Cost(cost.seconds + disk.seconds, cost.cpu_seconds + disk.cpu_seconds, 0)
        return Floor(f"decode, write {written / 1e6:.1f} MB", both)

    def view_floor(self, command: Words, reading: Words, options: str) -> Floor:
        """FFmpeg decoding the input, and encoding the very pictures that kinegate draws."""
        pictures = self.scratch / f"{options}.y4m"
        output_of(self.build / "kinegate", *command, "-q", *options.split()[:-1], pictures)
        decoding = self.floor(reading, "decode", 0).cost
        encoding, loading = (
            self.cost(*FFMPEG, "-i", pictures, *EACH_FRAME, *FLOORS[name])
            for name in ("H.264", "decode")
        )
        pictures.unlink()
        seconds = decoding.seconds + encoding.seconds - loading.seconds
        cpu_seconds = decoding.cpu_seconds + encoding.cpu_seconds - loading.cpu_seconds
        return Floor(SAME_PICTURES, Cost(seconds, cpu_seconds, 0))

    def row(
        self, case: Case, command: Words, reading: Words, stages: dict[str, float]
    ) -> list[str]:
        cost, written = self.result(self.build / "kinegate", *command, *case.options.split())
        if case.floor == SAME_PICTURES:
            floor = self.view_floor(command, reading, case.options)
        else:
            floor = self.floor(reading, case.floor, written)
        analysis = sum(stages[stage] for stage in case.stages)
        # ffmpeg loads libraries that the work does not need, and that time would hide waste.
        excess = (
            self.cost("ffmpeg", "-version").cpu_seconds - self.kinegate("--version").cpu_seconds
        )
        waste = cost.cpu_seconds - (floor.cost.cpu_seconds - excess) - analysis
        return compared(case.name or f"`{case.options}`", cost, floor, analysis, waste)


def commands(bench: Bench) -> str:
    quick = ["--version", "run --help", "config", "stages", "devices"]
    model = ROOT / "models/weights/cfgrbm.safetensors"
    costs = {"`ffmpeg -version`": bench.cost("ffmpeg", "-version")}
    costs |= {f"`kinegate {words}`": bench.kinegate(*words.split()) for words in quick}
    costs["`kinegate inspect MODEL -o x.png`"] = bench.kinegate("inspect", model, "-o", "x.png")
    return cost_table("Command", costs)


def training(bench: Bench) -> str:
    briefly = ("--minutes", 0.1, "-o", "x.safetensors")
    recipe = ROOT / "models/weights/cfgrbm.yaml"
    costs = {
        "`kinegate train`": bench.kinegate("train", recipe, "--data", bench.data, *briefly),
        "`kinegate adapt`": bench.kinegate("adapt", bench.data / "clips/test/bikes.mp4", *briefly),
    }
    return cost_table("Given 6 s", costs)


def flow_rows(bench: Bench, video: Path, stages: dict[str, float]) -> list[list[str]]:
    """`kinegate flow` on the first two frames."""
    first, second = (
        bench.make(f"{video.stem}{n}.png", "-i", video, "-vf", f"trim=start_frame={n}", *PNG)
        for n in range(2)
    )
    count = ("-v", "error", "-show_entries", "stream=nb_frames", "-of", "csv=p=0")
    frames = int(output_of("ffprobe", *count, video).split(b",")[0])
    one_pair = {stage: seconds / (frames - 1) for stage, seconds in stages.items()}
    reading = ("-i", first, "-i", second, "-map", 0, "-map", 1)
    return [bench.row(case, ("flow", first, second), reading, one_pair) for case in FLOW_CASES]


def push_row(bench: Bench, video: Path, results: str, analysis: float) -> list[str]:
    """The program times its own calls, and leaves its decoding out."""
    whole = bench.cost(bench.build / "tests/bench_push", video, CORES, results, "line")
    cpu_seconds, seconds = map(float, whole.printed.split()[:2])
    cost, nothing = Cost(seconds, cpu_seconds, whole.megabytes), Floor("none", Cost(0, 0, 0))
    return compared(f"Library, pushing: {results}", cost, nothing, analysis, cpu_seconds - analysis)


def interfaces(bench: Bench, video: Path) -> str:
    stages = bench.analysis(video, "--frames x.jsonl")
    rows = [bench.row(case, ("run", video), ("-i", video), stages) for case in CASES]
    rows += flow_rows(bench, video, stages)
    for results, used in {"vectors": VELOCITY, "all": EVERYTHING}.items():
        rows.append(push_row(bench, video, results, sum(stages[stage] for stage in used)))
    return table(("Interface", *COLUMNS, *BESIDE), rows)


def inputs(bench: Bench) -> str:
    videos = {name: bench.data / path for name, path in INPUTS.items()}
    videos["Y4M, 240p"] = bench.make("small.y4m", "-i", bench.small())
    videos["PNG images, 240p"] = bench.make("%03d.png", "-i", bench.small())
    rows = []
    for name, video in videos.items():
        case, stages = (
            Case(VELOCITY_ALONE, VELOCITY, name=name),
            bench.analysis(video, VELOCITY_ALONE),
        )
        rows.append(bench.row(case, ("run", video), ("-i", video), stages))
    return table(("Input", *COLUMNS, *BESIDE), rows)


def archive(bench: Bench) -> str:
    copies = [bench.make(f"copy{n}.mp4", "-i", bench.small(), "-c", "copy") for n in range(10)]
    finished = ("run", *copies, "-q", "--vectors", bench.scratch / "done/{name}.npy")
    output_of(bench.build / "kinegate", *finished)
    reading = [word for copy in copies for word in ("-i", copy)]
    streams = [word for n in range(len(copies)) for word in ("-map", n)]
    costs = {
        "One clip": bench.kinegate("run", copies[0], "--vectors", "x.npy"),
        "Ten in one call": bench.kinegate("run", *copies, "--vectors", "{name}.npy"),
        "The same again, which skips them": bench.kinegate(*finished),
        "FFmpeg, decoding ten": bench.cost(*FFMPEG, *reading, *streams, *FLOORS["decode"]),
    }
    return cost_table("`--vectors`", costs)


def peer(bench: Bench) -> str:
    video = bench.data / "clips/test/dog.mp4"
    ffmpeg = (*FFMPEG, "-i", video)
    overlay = bench.cost(*ffmpeg, "-vf", "mestimate=epzs,codecview=mv=pf", *FLOORS["H.264"])
    costs = {
        "FFmpeg, `mestimate` and `codecview`": overlay,
        "`kinegate run`": bench.kinegate("run", video),
        "FFmpeg, transcoding only": bench.cost(*ffmpeg, *FLOORS["H.264"]),
    }
    return table(
        ("Program", *COLUMNS, "Speed"),
        ([name, *figures(c), f"{overlay.seconds / c.seconds:.2f}x"] for name, c in costs.items()),
    )


def jobs(bench: Bench) -> str:
    """The common jobs, each beside FFmpeg doing only their reading and writing."""
    dog, small, large = bench.data / "clips/test/dog.mp4", bench.small(), bench.large()
    asked = [
        ("720p", dog, "--vectors x.npy", "decode"),
        ("720p", dog, "--flow %06d.flo", "decode"),
        ("720p", dog, "--frames x.csv", "decode"),
        ("720p", dog, "--events x.jsonl", "decode"),
        ("720p", dog, "--masks x.mkv", "decode"),
        ("720p", dog, "--stabilised x.mp4", "H.264"),
        ("720p", dog, "--layer x.mov", "ProRes"),
        ("240p", small, "--vectors x.npy", "decode"),
        ("240p", small, "-o x.mp4", "H.264"),
        ("4K", large, "--vectors x.npy", "decode"),
        ("4K", large, "-o x.mp4", "H.264"),
    ]
    rows = []
    for size, video, options, floor_name in asked:
        cost, written = bench.result(bench.build / "kinegate", "run", video, *options.split())
        floor = bench.floor(("-i", video), floor_name, written)
        rows.append([size, f"`{options}`", *figures(cost), milliseconds(floor.cost.seconds)])
    return table(("Input", "Output", *COLUMNS, "FFmpeg alone, ms"), rows)


def length(bench: Bench) -> str:
    walkers = bench.data / "clips/test/vtest.avi"
    piece = bench.make("piece.mp4", "-r", 15, "-i", walkers, "-t", 30, "-s", "640x480", *X264)
    outputs = (
        "-o x.mp4 --set movie.preset=ultrafast --frames x.jsonl --events y.jsonl --tracks x.csv "
        "--surprise x.npy --summary x.png --line gate=320,0,320,480 --timings"
    )
    rows, measured = [], []
    for minutes in (bench.minutes / 10, bench.minutes):
        loops = ("-stream_loop", -1, "-i", piece, "-t", 60 * minutes)
        video = bench.make(f"{minutes}.mp4", *loops, "-c", "copy")
        cost = bench.kinegate("run", video, *outputs.split())
        floor = bench.cost(*FFMPEG, "-i", video, *X264, "-preset", "ultrafast", "x.mp4")
        analysis = sum(stage_seconds(cost.printed)[stage] for stage in EVERYTHING)
        ending = bench.kinegate("run", video, "--start", 60 * minutes - 2, *VELOCITY_ALONE.split())
        measured.append([*cost[:3], *floor[:3], analysis, ending.seconds])
        rows.append([f"{minutes:g} minutes", *(f"{value:.1f}" for value in measured[-1])])
    rows.append(["Ratio", *(f"{long / short:.2f}" for short, long in zip(*measured, strict=True))])
    columns = ("s", "CPU s", "Peak MB", "Floor s", "Its CPU s", "Its MB", "Analysis s")
    return table(("Length", *columns, "Last 2 s only, s"), rows)


def caption(rounds: int) -> str:
    processor = re.findall(r"Model name: *(.*)", output_of("lscpu").decode())[0]
    ffmpeg = output_of("ffmpeg", "-version").split()[2].decode()
    runs = f"Best of {rounds} rounds" if rounds > 1 else "One round"
    return f"*{runs}, on {CORES} cores of {processor}, with FFmpeg {ffmpeg}.*"


def rewrite_page(part: str, text: str) -> None:
    start, end = f"<!-- {part} -->\n", f"<!-- /{part} -->\n"
    before, found, rest = PAGE.read_text().partition(start)
    if found:
        PAGE.write_text(f"{before}{start}{text}{end}{rest.split(end)[1]}")


# Each with the seconds within which its rounds must end. The first round always runs.
PARTS: dict[str, tuple[Callable[[Bench], str], float]] = {
    "commands": (commands, 4),
    "small": (lambda bench: interfaces(bench, bench.small()), 60),
    "4k": (lambda bench: interfaces(bench, bench.large()), 400),
    "inputs": (inputs, 20),
    "archive": (archive, 5),
    "peer": (peer, 45),
    "jobs": (jobs, 90),
    "length": (length, 0),
    "training": (training, 0),
}


def best_of_rounds(bench: Bench, part: Callable[[Bench], str], seconds: float) -> tuple[str, int]:
    bench.results.clear()
    began, rounds = time.perf_counter(), 0
    while True:
        bench.this_round.clear()
        text, rounds = part(bench), rounds + 1
        if (time.perf_counter() - began) * (rounds + 1) / rounds > seconds:
            return text, rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument(
        "--write", action="store_true", help="update the tables that docs/speed.md shows"
    )
    parser.add_argument("--minutes", type=float, default=60, help="of the longest video")
    parser.add_argument("--patience", type=float, default=1, help="scales the time for rounds")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(given.build.resolve(), given.data.resolve(), Path(scratch), given.minutes)
        for name in given.parts:
            part, seconds = PARTS[name]
            text, rounds = best_of_rounds(bench, part, seconds * given.patience)
            text += f"\n{caption(rounds)}\n"
            print(text, flush=True)
            if given.write:
                rewrite_page(name, text)


if __name__ == "__main__":
    main()
