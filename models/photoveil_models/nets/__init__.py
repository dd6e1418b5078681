"""The layers of the nets that run in PyTorch."""
