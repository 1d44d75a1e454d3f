# Checks the targets of hubspec.toml on four machines, and merges their reports into one verdict.
# Include it in .gitlab-ci.yml. Set HUBSPEC_GIT_URL to hubspec's repository, and each secret as a masked variable.

# Each job has its own image, and takes no defaults but the runner tags from the file that includes this one.
.hubspec:
  image: buildpack-deps:bookworm-curl
  inherit:
    default: [tags]

hubspec-install:
  extends: .hubspec
  stage: .pre
  image: rust:1-bookworm
  cache:
    key: hubspec
    paths: [.hubspec]
  script:
    # Cargo builds only when hubspec has changed. The build scripts of dependencies get none of the secrets.
    - >-
      env -i PATH="$PATH" CARGO_HOME="$CARGO_HOME" RUSTUP_HOME="$RUSTUP_HOME"
      cargo install --locked --git "$HUBSPEC_GIT_URL" --root .hubspec hubspec
  artifacts:
    paths: [.hubspec/bin]
    expire_in: 1 day

hubspec-check:
  extends: .hubspec
  stage: test
  needs: [hubspec-install]
  parallel: 4
  script:
    # The merge gives the verdict, and fails if this job leaves no report.
    - .hubspec/bin/hubspec run --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --json "shard-$CI_NODE_INDEX.json"
  allow_failure: true
  artifacts:
    when: always
    paths: [shard-*.json]

hubspec-verdict:
  extends: .hubspec
  stage: test
  needs: [hubspec-install, hubspec-check]
  script:
    - .hubspec/bin/hubspec report shard-*.json --junit junit.xml --html report.html
  artifacts:
    when: always
    paths: [report.html]
    reports:
      junit: junit.xml
