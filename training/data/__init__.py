"""The data steps' tables as indices and tensors: the vocabulary, item statistics, histories, shards and batches. It
may import `settings`.
"""
