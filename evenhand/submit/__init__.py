"""Holds the one script that spark-submit runs."""
