"""The commands that set up and look after the installation and its models."""
