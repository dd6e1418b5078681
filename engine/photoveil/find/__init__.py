"""What gives a person away: find it, align faces as recognisers expect, and plan what to do with each."""
