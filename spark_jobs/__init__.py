"""Ingest, data checks, click sequences and the holdout, as Spark transforms."""
