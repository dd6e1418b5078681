"""Runs over whole libraries, here or on a cluster."""
