"""The device that a config gives a step."""

import os

import torch

from evenhand.config.execution import DEVICE_VARIABLE, Training
from evenhand.training.devices import named_device


def device_for(training: Training, step: str) -> torch.device:
    """`cuda` binds only the steps that run where the GPUs are. The others take one if there is one."""
    wanted = "auto" if training.device == "cuda" and step not in training.steps else training.device
    return named_device(os.environ.get(DEVICE_VARIABLE) or wanted, training.workers if step == "train" else 1)
