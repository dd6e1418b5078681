"""Where results go: copies, replacing in place, the vault of originals, and restoring from it."""
