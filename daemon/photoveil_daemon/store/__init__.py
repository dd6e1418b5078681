"""The home folder, the settings, enrolled people, the history, and the databases with their migrations."""
