version: v2
modules:
  - path: proto
lint:
  # The wire format fixes the package, service and message names, so the naming rules cannot apply.
  use:
    - BASIC
