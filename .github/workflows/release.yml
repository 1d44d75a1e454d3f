# A tag such as v0.1.0 builds the packages on each system, tries them there, and makes a GitHub release.
# With the variable PUBLISH_PYPI or PUBLISH_NPM set to `true`, it also uploads them there, by trusted publishing.
# docs/install.md describes the first release.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    env:
      RUSTUP_TOOLCHAIN: "1.100"
      # The binary then needs no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: python packaging/build.py
      - name: Try the wheel
        run: |
          pip install dist/*.whl
          test "$GITHUB_REF_TYPE" != tag || test "$(hubspec --version)" = "hubspec ${GITHUB_REF_NAME#v}"
          hubspec hub
          hubspec sdk -- hubspec adapter sdk
          HUBSPEC_SECRET=a-secret-for-this-test hubspec provider --subject u_42 \
            --start 'hubspec mock --listen 8080' http://127.0.0.1:8080/.well-known/bailing/tools.json
      - name: Try the npm packages
        working-directory: ${{ runner.temp }}
        run: |
          npm init --yes
          npm install --offline "$GITHUB_WORKSPACE"/dist/*.tgz
          npx --no hubspec sdk
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl

  container:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: docker build --tag hubspec .
      - run: docker run --rm --volume "$PWD:/work" hubspec hub --json report.json
      - run: test -O report.json

  release:
    needs: [build, container]
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
    env:
      IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
      # npm rejects a pre-release that has no tag of its own.
      NPM_TAG: ${{ contains(github.ref_name, '-') && 'next' || 'latest' }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: actions/download-artifact@v8
        with:
          pattern: wheel-*
          merge-multiple: true
          path: wheels
      - run: python3 packaging/build.py --wheels wheels/*.whl
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --prerelease="$IS_PRERELEASE" --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
      - if: vars.PUBLISH_PYPI == 'true'
        uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
      - if: vars.PUBLISH_NPM == 'true'
        # The platform packages go first, so that the package which needs them never stands alone.
        run: for package in ./dist/hubspec-[a-z]*.tgz ./dist/hubspec-[0-9]*.tgz; do npm publish --tag "$NPM_TAG" "$package"; done
