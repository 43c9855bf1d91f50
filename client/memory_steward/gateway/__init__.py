"""Memory for OpenAI chat requests that pass through a gateway."""
