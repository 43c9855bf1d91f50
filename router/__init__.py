"""The Router: it reads what the verdict allows and assembles the envelope."""
