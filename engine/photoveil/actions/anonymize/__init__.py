"""Ways to take a face out of a photo altogether."""
