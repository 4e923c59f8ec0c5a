"""Copies: identical files, the same picture saved again, and look-alikes for a person to judge."""
