#!/usr/bin/python3
"""The tables and pictures of Sorokin's experiments, from the outputs of their recipes.

tests/bench/sorokin.py BUILD DATA RESULTS PICTURES

RESULTS holds mnist-NAME.json and mnist-NAME.safetensors. A recipe that has none there is run.
It needs Matplotlib and scikit-learn.
"""

import argparse
import gzip
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from report import output_of, print_table
from sklearn.manifold import TSNE

RECIPES = Path(__file__).parents[2] / "samples" / "papers"
PROJECTED_PAIRS = 2000

Report = dict[str, Any]


def report_of(name: str, build: Path, data: Path, results: Path) -> Report:
    path = results / f"mnist-{name}.json"
    if not path.exists():
        outputs = ["--report", path, "-o", path.with_suffix(".safetensors")]
        recipe = RECIPES / f"mnist-{name}.yaml"
        output_of(build / "kinegate", "train", recipe, "--data", data, *outputs)
    return dict(json.loads(path.read_text()))


def centre_of_mass_accuracy(data: Path) -> float:
    """How often the shifted digit alone tells its shift, since MNIST's digits are centred."""
    packed = (data / "mnist" / "t10k-images-idx3-ubyte.gz").read_bytes()
    images = np.frombuffer(gzip.decompress(packed), np.uint8, offset=16).reshape(-1, 28, 28)
    columns = (images > 127).sum(axis=1)
    hits = []
    for shift in range(-3, 4):
        places = np.arange(28) + shift
        seen = columns * ((places >= 0) & (places < 28))
        hits.append(np.clip(np.rint(seen @ places / seen.sum(axis=1) - 14), -3, 3) == shift)
    return 100 * float(np.mean(hits))


def draw_curves(strategies: dict[str, Report], path: Path) -> None:
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    for name, report in strategies.items():
        epochs = [point["epoch"] for point in report["curve"]]
        for panel, key in zip(panels, ["error", "reconstruction"], strict=True):
            panel.plot(epochs, [point[key] for point in report["curve"]], label=name)
    # Linear below one mistake in 10,000, so that none at all has a place.
    panels[0].set_yscale("symlog", linthresh=0.01, linscale=0.3)
    panels[0].set(xlabel="epoch", ylabel="classification error, %", ylim=(0, 100))
    panels[1].set(xlabel="epoch", ylabel="squared error of y", yscale="log")
    for panel in panels:
        panel.yaxis.set_major_formatter("{x:g}")
    panels[1].yaxis.set_minor_formatter("{x:g}")
    panels[1].legend()
    figure.savefig(path, dpi=90)


def draw_projections(results: Path, path: Path) -> None:
    shifts = np.load(results / "mnist-labels.shifts.npy")[:PROJECTED_PAIRS]
    cases = {"no labels": ".unlabelled", "labels": "", "merged labels": ".merged"}
    figure, panels = plt.subplots(1, 3, figsize=(10, 3.2), layout="constrained")
    for panel, (title, tag) in zip(panels, cases.items(), strict=True):
        hidden = np.load(results / f"mnist-labels{tag}.hidden.npy")[:PROJECTED_PAIRS]
        places = TSNE(random_state=1).fit_transform(hidden)
        dots = panel.scatter(*places.T, c=shifts, s=3, cmap="tab10", vmin=-3.5, vmax=6.5)
        panel.set(title=title, xticks=[], yticks=[])
    figure.legend(*dots.legend_elements(), title="shift", loc="center right")
    figure.get_layout_engine().set(rect=(0, 0, 0.92, 1))
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["build", "data", "results", "pictures"]:
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    given.results.mkdir(exist_ok=True)
    first, labels, discriminative, hybrid = (
        report_of(name, given.build, given.data, given.results)
        for name in ["strategies", "labels", "discriminative", "hybrid"]
    )
    strategies = {"symmetric": first, "conditional": first["conditional"], "joint": first["joint"]}
    models = strategies | {"discriminative": discriminative, "hybrid": hybrid}
    print_table(
        ["Training", "Error, %", "Reconstruction"],
        ([name, f"{100 - r['accuracy']:.2f}", r["reconstruction"]] for name, r in models.items()),
    )
    cases = {"none": labels["unlabelled"], "all": labels, "merged": labels["merged"]}
    print_table(
        ["Labels", "accuracy", *labels["separation"]],
        ([name, r["accuracy"], *r["separation"].values()] for name, r in cases.items()),
    )
    print(f"The second image's centre of mass alone: {centre_of_mass_accuracy(given.data):.1f}%")
    draw_curves(strategies, given.pictures / "mnist-curves.png")
    draw_projections(given.results, given.pictures / "mnist-hidden.png")


if __name__ == "__main__":
    main()
