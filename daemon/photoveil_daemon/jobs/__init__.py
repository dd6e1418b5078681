"""The one queue, and the one rule for "is this done already?"."""
