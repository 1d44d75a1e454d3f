- id: hubspec-lint
  name: hubspec lint
  description: Checks Bailing catalogs, with the hubspec that is on the PATH
  entry: hubspec lint
  language: system
  files: (^|/)(tools|openapi)\.(json|ya?ml)$
  # Hidden directories, such as .github, hold the settings of other programs.
  exclude: (^|/)\.(?!well-known/)[^/]+/
