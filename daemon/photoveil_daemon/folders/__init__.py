"""Photos on disk: watched folders, the vault, and runs over whole libraries."""
