"""Find faces, and align them as recognisers expect."""
