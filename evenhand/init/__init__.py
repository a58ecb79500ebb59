"""`evenhand init`: look at a user's files and draft the config that suits them. It may import `ingest` and all below
it.
"""
