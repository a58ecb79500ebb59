"""Train one model on several GPUs of a machine, through torchrun. Run as a module, this is one worker."""

import logging
import os
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import torch.distributed as dist
from pydantic import BaseModel

from ..data.examples import Examples
from ..data.shards import Selection
from ..errors import TrainingError
from ..recipes.model import Model
from ..recipes.model_files import load_model, save_model
from .checkpoints import Checkpoints
from .corpus import Corpus
from .process_group import ProcessGroup
from .trainer import Curve, train

DRAWS_PER_TURN = 1021  # a prime, so that the users' shares do not follow any other split by draw


class _Assignment(BaseModel):
    files: list[Path]
    mutual_information: list[tuple[tuple[str, str], float]]
    since: int
    until: int
    device: str
    checkpoints: Checkpoints | None
    starter: int  # the id of the process that waits for the result


class _Result(BaseModel):
    curve: Curve = []
    error: str | None = None


def train_together(
    model: Model, corpus: Corpus, until: int, workers: int, checkpoints: Checkpoints | None = None
) -> tuple[Model, Curve]:
    """The model, trained on the examples before `until`."""
    assignment = _Assignment(
        files=list(corpus.files(model.settings.batch_kind)),
        mutual_information=list(corpus.mutual_information.items()),
        since=corpus.since,
        until=until,
        device=model.device.type,
        checkpoints=checkpoints,
        starter=os.getpid(),
    )
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        save_model(model, folder / "untrained")
        (folder / "assignment.json").write_text(assignment.model_dump_json(), encoding="utf-8")
        status = torchrun(workers, ["--module", __name__, scratch], folder)
        results = [_Result.model_validate_json(file.read_bytes()) for file in folder.glob("result-*.json")]
        if error := next((result.error for result in results if result.error), None):
            raise TrainingError(error)
        if status:
            raise ChildProcessError(f"A training worker ended with status {status}. Its output is above.")
        return load_model(folder / "trained", model.device), results[0].curve


def torchrun(workers: int, program: list[str], scratch: Path) -> int:
    """The workers meet through files, since torch's own meeting point would listen on every interface."""
    meeting = ["--rdzv-backend=c10d", f"--rdzv-endpoint={scratch / 'agent'}", "--rdzv-conf=store_type=file"]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    defaults = {
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
        "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // workers)),
        "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",
    }
    options = [f"--nproc-per-node={workers}", "--local-addr=127.0.0.1", f"--log-dir={scratch}", *meeting]
    return subprocess.call(
        [sys.executable, "-m", "torch.distributed.run", *options, *program], env=defaults | os.environ
    )


def join_group(scratch: Path, device: torch.device) -> ProcessGroup:
    group = ProcessGroup(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
    if device.type == "cuda":
        torch.cuda.set_device(group.rank)
    backend = "nccl" if device.type == "cuda" else "gloo"
    dist.init_process_group(backend, f"file://{scratch}/group", rank=group.rank, world_size=group.size)
    return group


def share_of(model: Model, corpus: Corpus, until: int, group: ProcessGroup) -> Examples:
    """Whole shards where they go round evenly, and otherwise a part of each shard's users."""
    files = corpus.files(model.settings.batch_kind)
    if len(files) % group.size:
        own = Selection(until=until, users=lambda draws: draws % DRAWS_PER_TURN % group.size == group.rank)
        share = corpus.examples(model, own)
    else:
        dealt = files[group.rank :: group.size]
        share = replace(corpus, sequences=dealt, pairs=dealt, visits=dealt).examples(model, Selection(until=until))
    # A log so small that a worker would get nothing is not worth dividing.
    return share if all(group.gathered(len(share))) else corpus.examples(model, Selection(until=until))


def _work(folder: Path) -> None:
    assignment = _Assignment.model_validate_json((folder / "assignment.json").read_bytes())
    threading.Thread(target=_end_with, args=[assignment.starter], daemon=True).start()
    device = torch.device(assignment.device)
    group = join_group(folder, device)
    logging.basicConfig(format="%(message)s", level=logging.WARNING if group.rank else logging.INFO)
    model = load_model(folder / "untrained", device)
    files = assignment.files
    corpus = Corpus(files, files, files, dict(assignment.mutual_information), assignment.since)
    try:
        examples = share_of(model, corpus, assignment.until, group)
        result = _Result(curve=train(model, corpus, examples, None, assignment.checkpoints, group))
    except TrainingError as error:  # which all workers meet at the same step
        result = _Result(error=str(error))
    if group.rank == 0:
        save_model(model, folder / "trained")
    (folder / f"result-{group.rank}.json").write_text(result.model_dump_json(), encoding="utf-8")
    dist.destroy_process_group()


def _end_with(starter: int) -> None:
    """torchrun gives each worker a session of its own, where a killed step would leave it holding a GPU."""
    agent = os.getppid()
    try:
        while os.getppid() == agent:
            os.kill(starter, 0)  # sends nothing, and fails if the process is gone
            time.sleep(1)
    finally:
        os._exit(1)


if __name__ == "__main__":
    _work(Path(sys.argv[1]))
