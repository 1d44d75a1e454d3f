name: hubspec
description: Checks a hub, provider, connector, SDK or catalog against the Bailing and Kanyman HMAC v2 contracts
inputs:
  command:
    description: One of hub, provider, connector, callback, sdk, lint, run and report; or install, which only puts hubspec on the PATH
    default: run
  args:
    description: The command's arguments, one on each line. No shell reads them, so they need no quotes.
    default: ""
  reports:
    description: The directory that gets report.json, junit.xml, report.html, summary.md and badge.svg
    default: hubspec-reports
  summary:
    description: Whether the Markdown report goes into the job summary
    default: "true"
  release:
    description: The URL under which a release has its files. It defaults to the release whose tag names this action.
    default: ""
  sha256:
    description: The checksum that the release's archive must have. If it is given, the step fails without that archive.
    default: ""
outputs:
  exit-code:
    description: 0 when the run passed, 1 when a target does not conform, 2 when there is no verdict
    value: ${{ steps.check.outputs.exit-code }}
runs:
  using: composite
  steps:
    # Inputs travel as variables. An expression inside `run` would make them code.
    - id: locate
      shell: bash
      run: |
        if [[ -z $INPUT_RELEASE && $ACTION_REF == v*.*.* ]]; then
          export INPUT_RELEASE=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF
        fi
        bash "$GITHUB_ACTION_PATH/action.sh" locate
      env:
        INPUT_RELEASE: ${{ inputs.release }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
    - id: cache
      if: steps.locate.outputs.key
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.locate.outputs.directory }}
        key: ${{ steps.locate.outputs.key }}
    - if: steps.locate.outputs.key && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/action.sh" install
    # Saved at once, because a cache that waits for the end of the job is lost when the check fails.
    - if: steps.locate.outputs.key && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.locate.outputs.directory }}
        key: ${{ steps.locate.outputs.key }}
    - id: check
      if: inputs.command != 'install'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action.sh" check
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_REPORTS: ${{ inputs.reports }}
        INPUT_SUMMARY: ${{ inputs.summary }}
