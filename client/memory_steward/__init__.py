"""What callers of Memory Steward import. It needs only grpcio and protobuf."""
