"""Towers, losses, recipes, the trainer, retrieval and metrics.

A copy of this package travels inside every registered model under another name, so its modules import
each other by relative paths only.
"""
