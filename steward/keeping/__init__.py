"""The only writer of long-term memory: recording, admission, correction, import and erasure."""
