"""The one bounded optimiser, the visibility budget, and the device."""
