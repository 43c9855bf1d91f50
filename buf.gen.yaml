# Stubs for Go and TypeScript: `buf generate`, with the three plug-ins on the PATH. Keep the ones
# that you need, and put your own module's path in go_package_prefix.
version: v2
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: example.com/gateway/gen
plugins:
  - local: protoc-gen-go
    out: build/gen/go
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: build/gen/go
    opt: paths=source_relative
  - local: protoc-gen-es
    out: build/gen/ts
    opt: target=ts
