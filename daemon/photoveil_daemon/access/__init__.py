"""Who may use the daemon, and how a client knows that it is talking to its own."""
