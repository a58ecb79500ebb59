"""Check every recipe's loss and gradients on CUDA against the CPU, and time its training on both.

    PYTHONPATH=. python benchmarks/gpu.py

It needs only torch, NumPy, pyarrow and pydantic, and makes its own log. It exits with 1 if a recipe differs.
"""

import argparse
import sys
import time
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch.overrides import TorchFunctionMode

from evenhand.training.data.examples import Examples
from evenhand.training.data.shards import Selection
from evenhand.training.data.training_stats import TrainingStats
from evenhand.training.data.vocabulary import Vocabulary
from evenhand.training.devices import has_bfloat16, named_device
from evenhand.training.fit.corpus import Corpus
from evenhand.training.fit.stepper import Stepper
from evenhand.training.recipes.model import Model
from evenhand.training.settings.auto import DataProfile, resolve_auto
from evenhand.training.settings.presets import BASELINES, PRESETS
from evenhand.training.settings.recipe import RecipeSettings

USERS, ITEMS, CLICKS, SHOWN, TASTES = 10_000, 10_000, 16, 8, 50
TOLERANCE = 2e-3
CPU = torch.device("cpu")


class DrawsOnCpu(TorchFunctionMode):
    """Takes every random number from the CPU's generator, so that two devices see the same negatives and views."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function in (torch.rand, torch.randint):
            return function(*args, **kwargs | {"device": CPU}).to(kwargs.get("device"))
        if function is torch.rand_like:
            return torch.rand(args[0].shape).to(args[0].device)
        return function(*args, **kwargs)


def write_log(file: Path) -> tuple[Corpus, Vocabulary]:
    rng, ids = np.random.default_rng(0), pa.array([f"{item:05d}" for item in range(ITEMS)])

    def nested(values: Any, size: int) -> pa.Array:
        return pa.ListArray.from_arrays(np.arange(0, len(values) + 1, size, dtype=np.int32), values)

    def records(**columns: Any) -> pa.Array:
        return pa.StructArray.from_arrays(list(columns.values()), list(columns))

    count, times = USERS * CLICKS, np.tile(np.arange(CLICKS), USERS)
    clicks = (ITEMS // TASTES * rng.random(count) ** 3).astype(int) * TASTES + np.arange(count) // CLICKS % TASTES
    shown = np.column_stack([clicks, rng.integers(ITEMS, size=(count, SHOWN - 1))])
    places, yes = np.tile(np.arange(SHOWN), count), np.ones(count, dtype=bool)
    sides = {"preferred": ids.take(clicks), "other": ids.take(shown[:, 1]), "preferred_label": yes, "other_label": ~yes}
    rows = records(item=ids.take(shown.ravel()), place=rng.permutation(places), clicked=places == 0)
    table = {
        "user_id": [f"{user:05d}" for user in range(USERS)],
        "draw": np.arange(USERS),
        "items": nested(ids.take(clicks), CLICKS),
        "times": nested(times, CLICKS),
        "pairs": nested(records(time=times, since=times, **sides), CLICKS),
        "visits": nested(records(since=times, shown=nested(rows, SHOWN)), CLICKS),
    }
    pq.write_table(pa.table(table), file)
    features = [[[f"{item % TASTES}"], [f"{item % 7}", f"{7 + item % 11}"]] for item in range(ITEMS)]
    catalogue = pa.table({"item_id": ids, "features": features})
    return Corpus([file], [file], [file]), Vocabulary.build(ids, catalogue, ["taste", "tags"])


def ready(settings: RecipeSettings, corpus: Corpus, items: Vocabulary, device: torch.device) -> tuple[Any, Examples]:
    model = Model.untrained(settings, corpus.vocabulary_for(settings, items), device)
    examples = corpus.examples(model, Selection())
    assert model.network is not None
    torch.manual_seed(0)
    model.network.prepare(TrainingStats(examples.counts, examples.clicks, 1000))
    return model.network.train(), examples


def differences(network: Any, examples: Examples, device: torch.device) -> tuple[float, float]:
    """Relative, of the loss and of the gradient, from the same weights and batch, in float32 and without dropout."""
    batch, found = next(examples.shuffled(torch.Generator())), []
    for place in CPU, device:
        copy = deepcopy(network).to(place).eval()
        if hasattr(copy.negatives, "_routing"):  # a closure, which still holds the original's tower
            copy.negatives._routing = lambda items, copy=copy: copy.encoder.log_routing(items, copy.items)
        torch.manual_seed(0)
        with DrawsOnCpu():
            moved = replace(batch, **{name: tensor.to(place) for name, tensor in vars(batch).items()})
            loss = copy.loss(moved, torch.tensor(0.5, device=place))
        learned = [parameter for parameter in copy.parameters() if parameter.requires_grad]
        gradients = torch.autograd.grad(loss, learned, materialize_grads=True)
        found.append((loss.item(), torch.cat([gradient.to_dense().flatten().cpu() for gradient in gradients])))
    (loss, gradient), (other_loss, other_gradient) = found
    return abs(other_loss / loss - 1), float((other_gradient - gradient).norm() / gradient.norm())


def examples_a_second(network: Any, examples: Examples, steps: int) -> float:
    """Through the trainer's own step, with the batches made as they go, after as many steps of warming up."""
    stepper = Stepper(network, network.loss, 2 * steps)
    batches = (batch for _ in range(2 * steps) for batch in examples.shuffled(torch.Generator()))
    for _ in range(2):
        began, seen = time.perf_counter(), 0
        for batch in islice(batches, steps):
            stepper.step(batch)
            seen += len(batch.target)
        if not stepper.losses.isfinite().all():  # which also waits for the device
            raise SystemExit(f"{network.settings.name}: the loss is not finite")
    return seen / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recipes", nargs="*", default=[name for name in PRESETS if name not in BASELINES])
    parser.add_argument("--device", default="cuda", help="`cpu` tries the script itself")
    parser.add_argument("--steps", type=int, default=200, help="timed on the device; a twentieth of them on the CPU")
    args = parser.parse_args()
    device = named_device(args.device)
    entries = {name: resolve_auto(RecipeSettings.model_validate(name), DataProfile(True)) for name in args.recipes}
    if "auto" in entries:
        entries["auto, on impressions"] = resolve_auto(
            RecipeSettings.model_validate("auto"), DataProfile(True, True, "impressions")
        )
    name = torch.cuda.get_device_name() if device.type == "cuda" else "the CPU"
    print(
        f"{name}, bfloat16 {has_bfloat16(device)}, torch {torch.__version__}, {torch.get_num_threads()} CPU thread(s)"
    )
    print("\n| Recipe | Loss error | Gradient error | CPU examples/s | Device examples/s |\n|---|---|---|---|---|")
    worst = 0.0
    with TemporaryDirectory() as scratch:
        log = write_log(Path(scratch, "log.parquet"))
        for name, settings in entries.items():
            on_cpu = ready(settings, *log, CPU)
            loss, gradient = differences(*on_cpu, device)
            slow = examples_a_second(*on_cpu, max(2, args.steps // 20))
            fast = examples_a_second(*ready(settings, *log, device), args.steps)
            print(f"| {name} | {loss:.0e} | {gradient:.0e} | {slow:,.0f} | {fast:,.0f} |", flush=True)
            worst = float(np.max([worst, loss, gradient / 10]))
    sys.exit(not worst <= TOLERANCE)


if __name__ == "__main__":
    main()
