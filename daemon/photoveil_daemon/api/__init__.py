"""The HTTP API, which docs/api.md describes."""
