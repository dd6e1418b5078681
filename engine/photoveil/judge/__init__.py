"""Scores and verdicts, measured on the saved bytes."""
