#!/usr/bin/env bash
# The steps of the GitHub action. action.yml describes the inputs.
# Usage: action.sh [locate | install | check]
set -euo pipefail

source_directory=${GITHUB_ACTION_PATH:-$(cd "$(dirname "$0")" && pwd)}
# Outside the user's directory, whose files and Cargo settings have no part in the build.
home=${RUNNER_TEMP:-$HOME/.cache}/hubspec-action
bin_directory=$(cygpath -u "$home" 2>/dev/null || echo "$home")/bin
# A pinned archive takes precedence over any other hubspec.
if [[ -n ${INPUT_SHA256:-} ]]; then PATH=$bin_directory:$PATH; else PATH=$PATH:$bin_directory; fi

fail() {
  echo "hubspec: $1" >&2
  exit 2
}

# Git's bash on Windows has only the first of these, and macOS only the second.
sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# Fetches the released binary for this runner. It returns 1 where there is none.
download() {
  [[ -n ${INPUT_RELEASE:-} ]] || return 1
  local system cpu suffix=tar.gz version name
  case $(uname -s) in
    Linux) system=unknown-linux-gnu ;;
    Darwin) system=apple-darwin ;;
    *) system=pc-windows-msvc suffix=zip ;;
  esac
  cpu=$(uname -m | sed s/arm64/aarch64/)
  version=$(sed -n 's/^version = "\(.*\)".*/\1/p' "$source_directory/Cargo.toml")
  name=hubspec-$version-$cpu-$system
  mkdir -p "$home/bin" && cd "$home" || return 1
  local fetch=(curl --fail --silent --show-error --location --retry 3)
  "${fetch[@]}" --output archive "$INPUT_RELEASE/$name.$suffix" || return 1

  local expected=${INPUT_SHA256:-}
  [[ -n $expected ]] || expected=$("${fetch[@]}" "$INPUT_RELEASE/$name.$suffix.sha256") ||
    fail "the release has no checksum for $name.$suffix"
  # GitHub shows a checksum as sha256:HEX, and PowerShell in upper case.
  expected=$(tr A-F a-f <<<"${expected#sha256:}")
  [[ $(sha256 <archive) == "${expected%% *}" ]] || fail "$name.$suffix does not have the expected checksum"
  if [[ $suffix == zip ]]; then unzip -qo archive; else tar -xzf archive; fi || fail "cannot unpack $name.$suffix"
  mv "$name"/hubspec* bin/ || fail "$name.$suffix holds no hubspec"
}

# Returns 1 if hubspec has to be built. With a pinned checksum, only the archive that has it will do.
find_binary() {
  if [[ -n ${INPUT_SHA256:-} ]]; then
    download || fail "sha256 is given, but no archive could be downloaded. Check the input release"
  else
    command -v hubspec >/dev/null || download
  fi
}

# Replaces this shell, so that no process with the step's secrets is left for a build script to look at.
build() {
  local name kept=()
  for name in PATH HOME TMPDIR CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN SSL_CERT_FILE SSL_CERT_DIR \
    {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY SYSTEMROOT USERPROFILE PROGRAMFILES PROGRAMDATA TEMP TMP; do
    [[ -z ${!name:-} ]] || kept+=("$name=${!name}")
  done
  mkdir -p "$home" && cd "$home"
  exec env -i "${kept[@]}" cargo install --locked --path "$source_directory/harness" --root "$home" \
    --target-dir "$home/target"
}

# Finds or downloads hubspec. If it has to be built, the outputs say where, and under which key to cache it.
locate() {
  echo "$home/bin" >>"$GITHUB_PATH"
  if find_binary; then return; fi
  local sources
  sources=$(cd "$source_directory" && find . -name .git -prune -o -name target -prune -o -type f -print0 |
    LC_ALL=C sort -z | xargs -0 cat | sha256)
  printf 'directory=%s\nkey=%s\n' "$home/bin" "hubspec-${ImageOS:-$(uname -s)}-$(uname -m)-$sources" >>"$GITHUB_OUTPUT"
}

install() {
  find_binary || build
}

check() {
  case $INPUT_COMMAND in
    hub | provider | connector | callback | sdk | lint | run | report) ;;
    *) fail "command must be hub, provider, connector, callback, sdk, lint, run, report or install" ;;
  esac
  (install)

  local reports=$INPUT_REPORTS line token code=0
  mkdir -p -- "$reports"
  # hubspec writes no report when it cannot read its arguments, and those of an earlier run must not stand then.
  rm -f -- "$reports"/{report.json,junit.xml,report.html,summary.md,badge.svg}
  local arguments=(
    "$INPUT_COMMAND"
    "--json=$reports/report.json" "--junit=$reports/junit.xml" "--html=$reports/report.html"
    "--markdown=$reports/summary.md" "--badge=$reports/badge.svg"
  )
  while IFS= read -r line; do
    line=${line%$'\r'}
    [[ -z $line ]] || arguments+=("$line")
  done <<<"$INPUT_ARGS"

  # The output quotes the target, and the runner would obey a line of it that starts with `::`.
  token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "::stop-commands::$token"
  hubspec "${arguments[@]}" 2>&1 || code=$?
  echo "::$token::"

  if [[ $INPUT_SUMMARY == true && -f $reports/summary.md ]]; then
    cat -- "$reports/summary.md" >>"$GITHUB_STEP_SUMMARY"
  fi
  echo "exit-code=$code" >>"$GITHUB_OUTPUT"
  exit "$code"
}

case ${1:-check} in
  locate) locate ;;
  install) install ;;
  *) check ;;
esac
