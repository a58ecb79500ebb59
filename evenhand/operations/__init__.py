"""What keeps a pipeline going, beside the day's run. One module for each kind of chore."""
