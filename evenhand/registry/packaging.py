"""Wrap a retriever as an MLflow model that carries its own code."""

import shutil
from importlib.metadata import version
from pathlib import Path

import mlflow
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, Array, ColSpec, DataType, ParamSchema, ParamSpec, Schema

from evenhand import training
from evenhand.registry import pyfunc
from evenhand.storage.fingerprints import folder_digest
from evenhand.training.scorers.retriever import Retriever

REQUIREMENTS = ("mlflow", "numpy", "pandas", "pyarrow", "pydantic", "safetensors", "torch")
IDS = Array(DataType.string)


def _signature(k: int) -> ModelSignature:
    columns: dict[str, DataType | Array] = {"user_id": DataType.string, "exclude": IDS, "times": Array(AnyType())}
    optional = [ColSpec(kind, name, required=False) for name, kind in columns.items()]
    return ModelSignature(
        Schema([ColSpec(IDS, "history"), *optional]),
        Schema([ColSpec(IDS, "items"), ColSpec(Array(DataType.double), "scores")]),
        ParamSchema([ParamSpec("k", DataType.long, k)]),
    )


def package(retriever: Retriever, scratch: Path) -> Path:
    """The model's folder, built under `scratch`.

    The training code goes along under a name made from its content. A version then needs no evenhand
    where it is served, and runs the code that it was evaluated with, beside any other release.
    """
    copy = scratch / "code"
    shutil.copytree(Path(training.__file__).parent, copy / "training", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "registry").mkdir()
    shutil.copy(pyfunc.__file__, copy / "registry")
    for folder in copy, copy / "registry":
        (folder / "__init__.py").touch()
    code = copy.rename(scratch / f"evenhand_model_{folder_digest(copy)[:12]}")
    retriever.save(scratch / "retriever")
    requirements = [*REQUIREMENTS, *(["faiss-cpu"] if retriever.has_index else [])]
    mlflow.pyfunc.save_model(
        scratch / "model",
        loader_module=f"{code.name}.registry.pyfunc",
        data_path=scratch / "retriever",
        code_paths=[str(code)],
        signature=_signature(retriever.rule.k),
        pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in requirements],
    )
    return scratch / "model"
