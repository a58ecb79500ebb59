"""What stands between a broken day and production: the checks on a day's data and on the lists that are about to be
published, their messages, and a person's acceptance of a real change. It may import `ingest`, `registry` and all
below them. The guard on the model is the gate, in `pipeline`.
"""
