"""Models: their settings, data, layers, training, search and evaluation. A copy of this package travels inside every
registered model under another name, so its modules import each other by relative paths, and nothing else of
evenhand, Spark or MLflow.
"""
