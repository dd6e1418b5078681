"""The originals of photos that were replaced in place: storing, replacing and restoring."""
