"""Registered versions and the champion: the MLflow client, packaging, the journal of the alias, the blocklist and each
version's candidates. It knows nothing of runs, and may import `config`, `storage` and `training`.
"""
