version: v2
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
  - local: node_modules/.bin/protoc-gen-es
    out: sdk/typescript/src/gen
    # The API's files import buf/validate, which no package on npm has to supply.
    include_imports: true
    opt:
      - target=ts
      - import_extension=js
  - local: .cache/bin/protoc-gen-apidoc
    out: gen
    opt: format=openapi
    strategy: all
  - local: .cache/bin/protoc-gen-apidoc
    out: docs/reference
    opt: format=markdown
    strategy: all
