"""Long-term memory: a user's facts and past turns."""
