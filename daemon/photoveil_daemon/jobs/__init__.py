"""The queue, known outputs and copies, the history and upkeep."""
