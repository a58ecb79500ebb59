"""The one script that spark-submit runs. Its folder goes first on Python's path, so nothing else belongs here. It
imports only `cli`.
"""
