"""Paints edits on frames."""
