"""Traces, metrics, spans and logs. None of them makes a reply wait."""
