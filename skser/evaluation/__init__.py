"""Scoring models on held-out audio."""
