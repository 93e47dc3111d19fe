#!/usr/bin/env bash
# Runs the audit, publishes its reports and outputs whatever the verdict, and exits with the audit's code.
source "$GITHUB_ACTION_PATH/action/common.sh"
source "$GITHUB_ACTION_PATH/action/split.sh"

# Each as FORMAT:FILE. A format is both a flag and an output of the Action.
JSON=mcp-audit.json MARKDOWN=mcp-audit.md
RENDERED=(html:mcp-audit.html "markdown:$MARKDOWN" junit:mcp-audit.junit.xml sarif:mcp-audit.sarif
  badge:mcp-audit.svg shields:mcp-audit.shields.json)
REPORTS=("json:$JSON" "${RENDERED[@]}")

refuse() {
  set_output exit-code 2
  fail "$1" 2
}

# check_switch NAME VALUE
check_switch() {
  case $(lower "$2") in
    true | false | '') ;;
    *) refuse "The input $1 must be true or false: $2" ;;
  esac
}

check_inputs() {
  local plain='^[A-Za-z0-9._-]{1,100}$'
  [[ $INPUT_NAME =~ $plain ]] || refuse "The input name takes 1 to 100 letters, digits, dots, - and _: $INPUT_NAME"
  check_switch summary "$INPUT_SUMMARY"
  check_switch annotations "$INPUT_ANNOTATIONS"
  check_switch comment "$INPUT_COMMENT"
  check_switch upload-sarif "$INPUT_UPLOAD_SARIF"
  check_switch upload-artifact "$INPUT_UPLOAD_ARTIFACT"
  split_words "$INPUT_ARGS" || refuse "The input args has a quote that is never closed."
  ! args_hold --json || refuse "The input args cannot hold --json: use the output json, or the input output-directory."
}

args_hold() {
  local word
  for word in ${words[@]+"${words[@]}"}; do
    [[ $word != -- ]] || break
    [[ $word != "$1" && $word != "$1="* ]] || return 0
  done
  return 1
}

# Enters the working directory, and sets `destination`.
prepare_folders() {
  local report
  [[ $INPUT_WORKING_DIRECTORY$INPUT_OUTPUT_DIRECTORY != *[$'\r\n']* ]] ||
    refuse "The inputs working-directory and output-directory must be one line each."
  cd -- "${INPUT_WORKING_DIRECTORY:-.}" 2>/dev/null ||
    refuse "The input working-directory is not a folder: $INPUT_WORKING_DIRECTORY"
  destination=$reports
  [[ -n $INPUT_OUTPUT_DIRECTORY ]] || return 0
  { mkdir -p -- "$INPUT_OUTPUT_DIRECTORY" 2>/dev/null && [[ -w $INPUT_OUTPUT_DIRECTORY ]]; } ||
    refuse "The input output-directory is not a folder that can be written: $INPUT_OUTPUT_DIRECTORY"
  destination=$(absolute "$INPUT_OUTPUT_DIRECTORY")
  for report in "${REPORTS[@]}"; do
    [[ ! $INPUT_BASELINE -ef $destination/${report#*:} ]] ||
      refuse "The reports would overwrite the baseline, $INPUT_BASELINE: choose another output-directory."
  done
}

# add FLAG VALUE. With `=`, a value that starts with a dash is still a value.
add() {
  [[ -z $2 ]] || flags+=("$1=$2")
}

# add_lines FLAG LINES
add_lines() {
  local line
  while read -r line; do add "$1" "$line"; done <<<"${2//$'\r'/}"
}

# The server inherits this environment: it gets neither the runner's credentials nor the files that steer the job.
run_binary() (
  binary=$INPUT_BINARY
  unset "${!INPUT_@}" ACTIONS_RUNTIME_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN ACTIONS_ID_TOKEN_REQUEST_URL \
    GITHUB_OUTPUT GITHUB_ENV GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY
  # Git Bash would rewrite every argument that looks like a path.
  [[ $RUNNER_OS != Windows ]] || export MSYS2_ARG_CONV_EXCL='*'
  exec "$binary" "$@" 2>&1
)

# Sets `code`.
audit() {
  local resume flags=(audit "--json=$reports/$JSON")
  add --server "$INPUT_SERVER"
  add --threshold "$INPUT_THRESHOLD"
  add --min-reach "$INPUT_MIN_REACH"
  add --baseline "$INPUT_BASELINE"
  add_lines --suite "$INPUT_SUITE"
  add_lines --model "$INPUT_MODEL"
  args_hold --seed || add --seed "$INPUT_SEED"
  # A complaint about an input quotes it, and the runner must not obey that.
  resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "::stop-commands::$resume"
  code=0
  run_binary "${flags[@]}" ${words[@]+"${words[@]}"} || code=$?
  printf '\n::%s::\n' "$resume"
}

# A number or a word at the report's top level, which has one field a line. Many containers lack jq.
field() {
  sed -n "s/^  \"$1\": \"\{0,1\}\([0-9A-F]\{1,3\}\)\"\{0,1\},\{0,1\}\$/\1/p" "$reports/$JSON"
}

publish_reports() {
  local report flags=()
  for report in "${RENDERED[@]}"; do add "--${report%%:*}" "$reports/${report#*:}"; done
  [[ $(lower "$INPUT_ANNOTATIONS") != true ]] || add --annotations -
  run_binary report "$reports/$JSON" "${flags[@]}"
  [[ $destination == "$reports" ]] || cp "$reports"/* "$destination"
  for report in "${REPORTS[@]}"; do set_output "${report%%:*}" "$destination/${report#*:}"; done
  set_output reports "$reports"
  set_output score "$(field score)"
  set_output grade "$(field grade)"
  ((code > 1)) || set_output decided true
}

remove_earlier_reports() {
  local report
  for report in "${REPORTS[@]}"; do rm -f "$destination/${report#*:}"; done
}

explain() {
  case $code in
    1) echo "The gate failed. The report says why." ;;
    2) echo "An input or a file is wrong. The log of the step says which." ;;
    *)
      if [[ $code == 3 && -f $reports/$JSON ]]; then
        echo "The gate is undecided: too little was tested. The report says why, and what would help."
      else
        echo "The server could not be audited. The log of the step says why."
      fi
      ;;
  esac
}

# A new folder each time, so that whatever is in it comes from this run.
reports=$(new_folder)
check_inputs
prepare_folders
audit
set_output exit-code "$code"
((code != 0)) || set_output passed true
[[ $destination == "$reports" ]] || remove_earlier_reports

summary=$reports/$MARKDOWN
if [[ -f $reports/$JSON ]]; then
  publish_reports
elif ((code != 0)); then
  printf '## mcp-audit: no report\n\n%s\n' "$(explain)" >"$summary"
fi
if [[ -f $summary ]]; then
  set_output summary "$summary"
  [[ $(lower "$INPUT_SUMMARY") != true ]] || cat "$summary" >>"$GITHUB_STEP_SUMMARY"
fi
((code == 0)) || fail "$(explain)" "$code"
