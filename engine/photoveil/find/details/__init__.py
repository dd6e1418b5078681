"""Text, number plates and codes."""
