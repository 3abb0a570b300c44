version: v2
clean: true
inputs:
  - directory: proto
plugins:
  - local: .cache/bin/protoc-gen-go
    out: gen
    opt: paths=source_relative
  - local: .cache/bin/protoc-gen-connect-go
    out: gen
    opt:
      - paths=source_relative
      - simple
