"""Which of a user's sentences become facts, and what they do to the facts already known."""
