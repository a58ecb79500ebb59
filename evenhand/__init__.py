"""A daily pipeline from click logs to exposure-debiased retrieval models."""

import os

# Both libraries read these when they are imported, and report usage over the network otherwise.
os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
# On CUDA, torch would build some products with Triton, which needs a C compiler where the step runs.
os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")
