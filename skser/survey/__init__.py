"""Scanning many recordings, or a live stream, and writing the events to files."""
