"""The model file: its container, and a reader for each format version."""
