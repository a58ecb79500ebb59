"""What keeps a pipeline going beside the day's run: backfills, a person's overrides, forgetting users and retention.
It may import `steps`, `reports`, `pipeline` and all below them.
"""
