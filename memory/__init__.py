"""Shared values, and one module or package per kind of memory."""
