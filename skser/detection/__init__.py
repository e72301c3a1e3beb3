"""Finding and labelling events in recordings and streams."""
