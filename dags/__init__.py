"""Orchestrators' views of the step graph. Wiring only."""
