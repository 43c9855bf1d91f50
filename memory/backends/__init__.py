"""The only code that imports the libraries of stores and models."""
