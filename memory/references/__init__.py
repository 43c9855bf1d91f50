"""Versioned reference docs: what is live, and how it is searched."""
