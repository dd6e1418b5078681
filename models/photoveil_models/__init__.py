"""Private: network definitions, model cards, built-in weights and their loading."""
