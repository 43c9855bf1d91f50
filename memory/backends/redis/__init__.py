"""Hot state and live conversations on Redis."""
