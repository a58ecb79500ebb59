"""Failures whose message is written for the user."""


class TrainingError(Exception):
    """Training cannot start, or has produced weights that must not be used."""
