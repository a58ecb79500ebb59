"""Lists against held-out clicks: metrics of accuracy and exposure, their intervals, and the tuning of the popularity
correction. It may import `scorers` and all below it.
"""
