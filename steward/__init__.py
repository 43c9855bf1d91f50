"""The Steward: the one authority on mode, intent, eligibility and what becomes a fact."""
