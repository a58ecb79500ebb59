"""From a model to each user's best items: item biases, queries, the ways to search, and the retriever that is served.
It may import `recipes` and all below it.
"""
