"""The demo: a short conversation about Ferry, a job queue that exists only in these samples."""
