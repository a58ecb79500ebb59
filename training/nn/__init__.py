"""The layers that recipes are composed of: the item tower, encoders, negatives, losses and auxiliary tasks. It may
import `data` and `settings`.
"""
