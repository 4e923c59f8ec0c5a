"""Deals whole groups to train, val and test."""
