"""The bounded optimiser, the budget of what may show, and carrying a change to full size."""
