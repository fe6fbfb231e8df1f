"""The GAE's training step beside OpenBLAS's sgemm, and beside the same step in PyTorch.

Run it with a Python that has PyTorch and NumPy, such as conda-forge's pytorch-cpu.
"""

import statistics
import time
from collections import defaultdict
from pathlib import Path

import torch
from report import output_of, print_table

BENCH = Path(__file__).resolve().parents[2] / "build/tests/bench_gae_step"
# As in gae_step.c.
INPUTS, FACTORS, UNITS, BATCH, SEQUENCES, STEPS = 80, 256, 256, 256, 20000, 400
ROUNDS, WARM_UP = 5, 30


def pytorch_rate(bfloat: bool, threads: int) -> float:
    """GFLOP/s of the same model, loss, clipping and Adam, eager and with the fused optimiser."""
    torch.set_num_threads(threads)
    data = torch.randn(3, SEQUENCES, INPUTS)
    shapes = [(FACTORS, INPUTS), (FACTORS, INPUTS), (UNITS, FACTORS), (UNITS, FACTORS), (UNITS,)]
    weights = [(0.05 * torch.randn(shape)).requires_grad_() for shape in shapes]
    u, v, w, gating, bias = weights
    adam = torch.optim.Adam(weights, 0.003, fused=True)
    functional = torch.nn.functional
    began = 0.0
    for step in range(WARM_UP + STEPS):
        if step == WARM_UP:
            began = time.perf_counter()
        first, second, third = data.index_select(1, torch.randint(SEQUENCES, (BATCH,)))
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat):
            product = functional.linear(first, u) * functional.linear(second, v)
            mapping = functional.softsign(functional.linear(product, w, bias))
            loss = functional.mse_loss(
                (functional.linear(second, u) * (mapping @ gating)) @ v, third
            )
        adam.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 5)
        adam.step()
    products = 9 * INPUTS * FACTORS + 6 * UNITS * FACTORS
    return 2e-9 * products * BATCH * STEPS / (time.perf_counter() - began)


def main() -> None:
    rates: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(ROUNDS):
        for threads in (1, 2):
            rates["sgemm"][threads].append(float(output_of(BENCH, "sgemm", threads)))
            for kind in ("float32", "bfloat16"):
                rates[f"kinegate, {kind}"][threads].append(float(output_of(BENCH, kind, threads)))
                rates[f"PyTorch, {kind}"][threads].append(pytorch_rate(kind == "bfloat16", threads))
    rows = []
    for name, runs in sorted(rates.items()):
        one, two = statistics.median(runs[1]), statistics.median(runs[2])
        rows.append((name, f"{one:.0f}", f"{two:.0f}", f"{two / one:.2f}"))
    print(f"PyTorch {torch.__version__}")
    print_table(("GFLOP/s", "One thread", "Two", "Gain"), rows)


if __name__ == "__main__":
    main()
