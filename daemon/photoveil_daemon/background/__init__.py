"""What the daemon does unasked: upkeep, looking for damaged stores, and notifications."""
