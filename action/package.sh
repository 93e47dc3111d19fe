#!/usr/bin/env bash
# Makes the files of a release.
#   package.sh archive TARGET BINARY FOLDER   one archive; the binary must run on this machine
#   package.sh index TAG COMMIT FOLDER        the checksums of the folder's archives, and their commit
set -euo pipefail
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$checkout/action/release.sh"

archive() {
  local binary=$2 folder=$3 package completions
  package=$(package_of "$1")
  staging=$(mktemp -d)
  trap 'rm -rf "$staging"' EXIT
  completions=$staging/$package/completions
  mkdir -p "$completions" "$folder"
  cp "$binary" "$checkout"/{README.md,LICENSE-APACHE,LICENSE-MIT} "$staging/$package"
  "$binary" man --out "$staging/$package/man"
  "$binary" completions bash >"$completions/mcp-audit.bash"
  "$binary" completions zsh >"$completions/_mcp-audit"
  "$binary" completions fish >"$completions/mcp-audit.fish"
  "$binary" completions powershell >"$completions/_mcp-audit.ps1"
  (cd "$staging" && COPYFILE_DISABLE=1 tar -czf - "$package") >"$folder/$package.tar.gz"
}

index() {
  local expected file
  expected=v$(version_of "$checkout")
  if [[ $1 != "$expected" ]]; then
    echo "the tag is $1, but Cargo.toml makes it $expected" >&2
    exit 1
  fi
  cd "$3"
  for file in *.tar.gz; do
    sum=$(sha256 "$file")
    echo "$sum  $file"
  done >"$CHECKSUMS"
  echo "$2" >"$COMMIT"
}

case $#:${1:-} in
  4:archive | 4:index) "$@" ;;
  *)
    echo "usage: package.sh archive TARGET BINARY FOLDER | index TAG COMMIT FOLDER" >&2
    exit 2
    ;;
esac
