"""How a turn gets its raw mode and intent: local head, semantic cache, LLM."""
