"""Tools that a test needs and a developer's machine may lack."""

import os

import pytest


def needed(found, what):
    """Return `found`. Without it the test is skipped, except in CI, where it fails."""
    return found or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This needs {what}.")
