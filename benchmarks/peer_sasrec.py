"""RePlay's SASRec, at the fastest settings that we found for it. speed.py runs this in RePlay's own environment.

It trains through RePlay's model, loss, transforms and optimiser, without Lightning's loop around them, which
could only slow it. After each pass it writes its vectors, prints the seconds so far, and waits for a line.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from replay.data import FeatureHint, FeatureSource, FeatureType
from replay.data.nn import TensorFeatureInfo, TensorFeatureSource, TensorSchema
from replay.nn.lightning.optimizer import OptimizerFactory
from replay.nn.loss import CESampled
from replay.nn.sequential import SasRec
from replay.nn.transform import UniformNegativeSamplingTransform
from replay.nn.transform.template import make_default_sasrec_transforms

WIDTH, BLOCKS, HEADS, LENGTH, BATCH, NEGATIVES, RATE = 64, 2, 2, 20, 128, 256, 1e-3


def main(folder: Path, seed: int) -> None:
    given = np.load(folder / "sequences.npz")
    items = int(given["items"])
    histories = torch.from_numpy(np.where(given["histories"] < 0, items, given["histories"]))
    training, asked = histories[:, -LENGTH - 1 :].contiguous(), histories[:, -LENGTH:].contiguous()
    feature = TensorFeatureInfo(
        "item_id",
        is_seq=True,
        feature_type=FeatureType.CATEGORICAL,
        embedding_dim=WIDTH,
        padding_value=items,
        cardinality=items,
        feature_hint=FeatureHint.ITEM_ID,
        feature_sources=[TensorFeatureSource(FeatureSource.INTERACTIONS, "item_id")],
    )
    schema = TensorSchema([feature])
    torch.manual_seed(seed)
    model = SasRec(SasRec.from_params(schema, WIDTH, HEADS, BLOCKS, LENGTH).body, CESampled(ignore_index=items))
    prepare = torch.nn.Sequential(
        UniformNegativeSamplingTransform(items, NEGATIVES), *make_default_sasrec_transforms(schema)["train"]
    )
    optimiser, seconds = OptimizerFactory(learning_rate=RATE).create(model.parameters()), 0.0
    names = "feature_tensors", "padding_mask", "positive_labels", "negative_labels", "target_padding_mask"
    while sys.stdin.readline():
        model.train()
        began = time.perf_counter()
        for rows in training[torch.randperm(len(training))].split(BATCH):
            batch = prepare({"item_id": rows, "item_id_mask": rows != items})
            optimiser.zero_grad()
            model(**{name: batch[name] for name in names})["loss"].backward()
            optimiser.step()
        seconds += time.perf_counter() - began
        with torch.no_grad():
            users = [model.eval().body({"item_id": rows}, rows != items)[:, -1] for rows in asked.split(256)]
            np.savez(
                folder / "vectors.npz", users=torch.cat(users), items=model.body.embedder.get_item_weights()[:items]
            )
        print(seconds, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
