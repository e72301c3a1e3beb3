"""Classifiers and projections of any features."""
