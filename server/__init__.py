"""Wiring, settings, servicers, security, telemetry and the command line."""
