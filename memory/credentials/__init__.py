"""Where the credentials in a text are. `memory.redaction` masks them."""
