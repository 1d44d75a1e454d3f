repos:
  - repo: local
    hooks:
      - id: hubspec-lint
        name: hubspec lint
        entry: hubspec lint
        language: system
        files: ^tools\.json$
