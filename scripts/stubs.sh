#!/usr/bin/env bash
# Writes the Python stubs of protos/ under the folder given. Run it through `make stubs`.
set -euo pipefail
out=$1
python -m grpc_tools.protoc --proto_path=protos \
  --python_out="$out" --grpc_python_out="$out" --mypy_out="quiet:$out" --mypy_grpc_out="quiet:$out" \
  protos/memory_steward/v1/*.proto
# Files of messages alone get empty service stubs.
for proto in $(grep -L '^service ' protos/memory_steward/v1/*.proto); do
  rm "$out/memory_steward/v1/$(basename "$proto" .proto)"_pb2_grpc.py{,i}
done
touch "$out/memory_steward/v1/__init__.py"
