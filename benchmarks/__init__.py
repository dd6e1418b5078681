"""Measurements. docs/ gives each figure with its command."""
