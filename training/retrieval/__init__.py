"""The ways to search a catalogue for the best items under two towers, or under a prior alone. It may import `recipes`
and all below it.
"""
