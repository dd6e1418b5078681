"""`photoveil protect`: the command, and what it prints."""
