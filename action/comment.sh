#!/usr/bin/env bash
# Keeps the report in one comment on the pull request. Whatever stops that is a warning: the verdict is the gate's.
source "$GITHUB_ACTION_PATH/action/common.sh"

PAGE_SIZE=100
marker="<!-- mcp-audit: $INPUT_NAME -->"
issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues

give_up() {
  annotate warning "The comment was not written: $1"
  exit 0
}

# request METHOD URL [CURL_FLAG...] leaves the answer in reply.json.
request() {
  local status
  # The token goes by stdin, since any process can read a command line.
  status=$(printf 'Authorization: Bearer %s\n' "$INPUT_TOKEN" |
    curl --silent --max-time 60 --header @- --header 'Accept: application/vnd.github+json' \
      --header 'Content-Type: application/json' --output reply.json --write-out '%{http_code}' --request "$@") ||
    give_up "GitHub could not be reached."
  case $status in
    2??) jq empty reply.json 2>/dev/null || give_up "GitHub's answer was not JSON." ;;
    401 | 403 | 404)
      give_up "GitHub answered $status. The token needs pull-requests: write, which a fork's pull request never gets."
      ;;
    *) give_up "GitHub answered $status." ;;
  esac
}

# On Windows, jq ends its lines with CRLF.
reply() {
  jq --raw-output "$@" reply.json | tr -d '\r'
}

# Sets `id`. Anyone can paste the marker, so the author counts too.
find_own_comment() {
  local author page
  # Unlike /user, this also answers the token of a workflow or an app.
  request POST "$GITHUB_GRAPHQL_URL" --retry 2 --data '{"query": "{ viewer { login } }"}'
  author=$(reply '.data.viewer.login // empty')
  [[ -n $author ]] || give_up "GitHub did not say whose token this is."
  for ((page = 1; ; page++)); do
    request GET "$issues/$PULL_REQUEST/comments?per_page=$PAGE_SIZE&page=$page" --retry 2
    # shellcheck disable=SC2016
    id=$(reply --arg author "$author" --arg marker "$marker" \
      'first(.[] | select(.user.login == $author and (.body // "" | startswith($marker)))) | .id')
    [[ -z $id && $(reply length) == "$PAGE_SIZE" ]] || break
  done
}

if [[ -z $PULL_REQUEST ]]; then
  echo "There is no pull request to comment on."
  exit 0
fi
for tool in curl jq; do
  command -v "$tool" >/dev/null || give_up "this runner has no $tool."
done
cd "$(new_folder)" || exit

# The report leaves 1,536 of a comment's 65,536 characters for what goes around it.
{
  echo "$marker"
  cat "$SUMMARY"
  printf '\n[The run that wrote this](%s)\n' "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
} | jq --raw-input --slurp '{body: .}' >comment.json

find_own_comment
if [[ -n $id ]]; then
  request PATCH "$issues/comments/$id" --retry 2 --data-binary @comment.json
  echo "Updated the comment on the pull request."
else
  # Not retried: a request that timed out may have made its comment.
  request POST "$issues/$PULL_REQUEST/comments" --data-binary @comment.json
  echo "Commented on the pull request."
fi
