"""Spark's part of the pipeline: `reading` turns files into events, and `deriving` turns events into training tables.
The session, their settings and the data checks are here. It imports no other folder of evenhand, and never torch.
"""
