"""Apart from the cards, so that catching it imports nothing."""


class ModelError(Exception):
    """The message names the model's file and what is wrong with it."""
