"""Kept apart from the cards, so that catching an error imports nothing."""


class ModelError(Exception):
    """The message names the model's file and what is wrong with it."""


class HubError(ModelError):
    """The message says why a file cannot be had from the model hub."""
