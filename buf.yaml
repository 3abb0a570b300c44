version: v2
modules:
  - path: proto
  # Written by `make generate` and `make lint`; see tools/validateproto.
  - path: .cache/proto
    lint:
      ignore:
        - .cache/proto
lint:
  use:
    - STANDARD
    - COMMENTS
breaking:
  use:
    - FILE
