"""From a user's files to immutable days of events: finding the files, the ledger of deliveries, the catalogue, and the
snapshot that a run reads. It may import `config`, `storage` and `spark_jobs`.
"""
