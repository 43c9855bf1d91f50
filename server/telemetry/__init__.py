"""Traces, metrics and logs, none of which a reply waits for."""
