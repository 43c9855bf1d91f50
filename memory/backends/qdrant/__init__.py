"""Qdrant, embedded (Edge) or as a server. Each module imports only its own library."""

DENSE = "dense"
SPARSE = "terms"

# Up to here a scan of quantised vectors is fast enough. Unlike a graph it needs no building, and
# gives the same answer on every replica.
MAX_SCANNED_POINTS = 50_000
GRAPH_LINKS = 16
BATCH_POINTS = 256
