"""Clips, and the one gate that all audio passes: reading, checking, resampling and mixing."""
