"""Starting and stopping the daemon, its check-up, and the split's server."""
