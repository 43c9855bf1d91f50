"""The context graph: a user's people and entities, and the occasions that involve them."""
