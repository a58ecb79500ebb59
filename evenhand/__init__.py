"""A daily pipeline from click logs to exposure-debiased retrieval models."""

import os

# Both libraries read these when they are imported, and report usage over the network otherwise.
os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
