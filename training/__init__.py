"""Recipes for the built-in weights. docs/training.md has the commands."""
