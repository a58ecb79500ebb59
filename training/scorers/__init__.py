"""What makes lists: the scorer interface, the towers, the baselines and the blend of them, and the retriever that is
served. Evaluation, candidates and serving know only that interface. It may import `retrieval` and all below it.
"""
