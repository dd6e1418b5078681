"""`photoveil protect`: the command, the flags that `folders add` shares with it, and what it prints."""
