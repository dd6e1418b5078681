"""The home folder, the settings, enrolled people and starting at login."""
