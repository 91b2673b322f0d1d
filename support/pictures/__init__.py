"""Finding, reading, keeping and showing pictures."""
