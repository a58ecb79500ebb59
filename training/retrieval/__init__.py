"""The ways to search a catalogue for the best items under two towers. It may import `recipes` and all below it."""
