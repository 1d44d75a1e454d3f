# Checks the targets of hubspec.toml on four machines, and merges their reports into one verdict.
# Save it as .github/workflows/hubspec.yml. Set the variable HUBSPEC_REPOSITORY to OWNER/NAME of hubspec's repository.
name: hubspec
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read

jobs:
  # Builds hubspec if the cache does not have it, so that the other jobs need not.
  install:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          repository: ${{ vars.HUBSPEC_REPOSITORY }}
          path: .hubspec
          persist-credentials: false
      - uses: ./.hubspec
        with:
          command: install

  check:
    needs: install
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/checkout@v7
        with:
          repository: ${{ vars.HUBSPEC_REPOSITORY }}
          path: .hubspec
      - uses: ./.hubspec
        # The merge gives the verdict, and fails if this step leaves no report.
        continue-on-error: true
        with:
          command: run
          args: --shard=${{ matrix.shard }}/4
          summary: false
        env:
          SHOP_SECRET: ${{ secrets.SHOP_SECRET }}
          HUB_CLIENT_TOKEN: ${{ secrets.HUB_CLIENT_TOKEN }}
          DIAGNOSTICS_SECRET: ${{ secrets.DIAGNOSTICS_SECRET }}
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: hubspec-reports/report.json

  verdict:
    needs: check
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          repository: ${{ vars.HUBSPEC_REPOSITORY }}
          path: .hubspec
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
      - uses: ./.hubspec
        with:
          command: report
          args: |
            shard-1/report.json
            shard-2/report.json
            shard-3/report.json
            shard-4/report.json
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: hubspec-reports
          path: hubspec-reports
