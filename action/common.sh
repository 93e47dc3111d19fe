# shellcheck shell=bash
# What the Action's steps share. They must run on macOS's bash 3.2 and on Git Bash.
set -euo pipefail
unset CDPATH

# annotate LEVEL MESSAGE
annotate() {
  local message=${2//'%'/%25}
  message=${message//$'\r'/%0D}
  printf '::%s title=mcp-audit::%s\n' "$1" "${message//$'\n'/%0A}"
}

# fail MESSAGE [EXIT_CODE]
fail() {
  annotate error "$1"
  exit "${2:-1}"
}

# set_output NAME VALUE, where the value is one line.
set_output() {
  printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"
}

# The absolute path of a folder, in a form that Windows programs understand too.
absolute() {
  (cd -- "$1" && if [[ $RUNNER_OS == Windows ]]; then pwd -W; else pwd; fi)
}

new_folder() {
  absolute "$(mktemp -d "$(absolute "$RUNNER_TEMP")/mcp-audit.XXXXXX")"
}

lower() {
  printf '%s' "$1" | tr '[:upper:]' '[:lower:]'
}
