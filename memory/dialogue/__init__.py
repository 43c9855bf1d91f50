"""Dialogue state: what one conversation has established so far."""
