"""Who may call, and how much: API keys, TLS, rate limits and load shedding."""
