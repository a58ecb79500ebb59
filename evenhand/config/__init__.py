"""The config file: its settings, how it is loaded, and the messages for a wrong one. It may import `storage`, and the
settings of `spark_jobs` and `training`. Only `device` loads an engine.
"""
