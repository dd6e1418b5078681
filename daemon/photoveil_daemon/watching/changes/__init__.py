"""Finding out what has changed in a watched folder: its events, its scans, and which file was renamed to which."""
