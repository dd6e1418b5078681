"""Finding, reading and safely writing the user's files."""
