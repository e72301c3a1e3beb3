"""Transformers from audio to features."""
