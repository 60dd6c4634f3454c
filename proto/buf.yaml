version: v2
modules:
  - path: .
    excludes: [node_modules]
lint:
  use: [STANDARD]
