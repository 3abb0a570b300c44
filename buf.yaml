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
    - FIELD_NO_DELETE_UNLESS_NAME_RESERVED
    - FIELD_NO_DELETE_UNLESS_NUMBER_RESERVED
  # ListHoldsResponse.older_nodes is gone, and reserved. Drop this with the next baseline.
  ignore_only:
    FIELD_NO_DELETE:
      - proto/redial/v1/hold.proto
