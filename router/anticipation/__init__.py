"""Context that is loaded before it is asked for."""
