"""Spark's part of the pipeline: `reading` turns files into events, and `deriving` turns events into tables. The
session and their settings are here. It imports no other folder of evenhand, and never torch.
"""
