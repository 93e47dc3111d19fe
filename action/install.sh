#!/usr/bin/env bash
# Gets mcp-audit: a release of the repository that the Action came from, or else a build of the Action's checkout.
source "$GITHUB_ACTION_PATH/action/common.sh"
source "$GITHUB_ACTION_PATH/action/release.sh"

checkout=$(absolute "$GITHUB_ACTION_PATH")
own_tag=v$(version_of "$checkout")
home=$(new_folder)
program=mcp-audit
[[ $RUNNER_OS != Windows ]] || program=mcp-audit.exe

# Inside another composite action the runner's context names that action, so the checkout's path comes first.
repository=$ACTION_REPOSITORY ref=$ACTION_REF
fetched='/_actions/([^/]+/[^/]+)/(.+)$'
if [[ $checkout =~ $fetched ]]; then
  repository=${BASH_REMATCH[1]} ref=${BASH_REMATCH[2]}
elif [[ $checkout/ == "$(absolute "$GITHUB_WORKSPACE")"/* ]]; then
  repository='' ref=''
fi

# fetch TAG FILE
fetch() {
  local release=download/$1 status
  [[ $1 != latest ]] || release=latest/download
  status=$(curl --silent --location --retry 3 --connect-timeout 20 --max-time 300 --write-out '%{http_code}' \
    --output "$home/$2" "$GITHUB_SERVER_URL/$repository/releases/$release/$2") || status="curl's error $?"
  [[ $status == 200 || $status == 404 ]] || annotate warning "Could not download $2 of $repository $1 ($status)."
  [[ $status == 200 ]]
}

# A branch, or a commit between releases, holds other code than the release of the same version.
is_released() {
  local commit='^[0-9a-f]{40,64}$'
  [[ $ref == "$own_tag" || $own_tag == "$ref".* ]] && return
  [[ $ref =~ $commit ]] && fetch "$own_tag" "$COMMIT" && [[ $(<"$home/$COMMIT") == "$ref" ]]
}

# Sets `binary`, or returns 1 if the release has none for this machine.
download() {
  local tag=$1 target package archive expected
  target=$(target_of "$RUNNER_OS" "$RUNNER_ARCH")
  [[ -n $repository && -n $target ]] && fetch "$tag" "$CHECKSUMS" || return 1
  package=$(package_of "$target")
  archive=$package.tar.gz
  expected=$(awk -v name="$archive" '$2 == name { print $1 }' "$home/$CHECKSUMS")
  [[ -n $expected ]] && fetch "$tag" "$archive" || return 1
  [[ $(sha256 "$home/$archive") == "$expected" ]] ||
    fail "$archive of $repository $tag does not match its checksum, so it was not run."
  # GNU tar would take a drive letter for a host.
  (cd "$home" && tar -xzf "$archive" "$package/$program") || fail "Could not unpack $program from $archive."
  binary=$home/$package/$program
  echo "Using $archive of $repository $tag; its checksum matches."
}

build() {
  local advice="Set up the Rust that its Cargo.toml asks for in an earlier step, or set the input version to a release."
  command -v cargo >/dev/null || fail "mcp-audit has to be built here, and there is no cargo. $advice"
  echo "Building mcp-audit from the Action's checkout."
  # From the checkout, so that the audited project's toolchain file does not apply. Later steps reuse the build.
  (cd "$checkout" && cargo install --locked --path . --root "$home" --target-dir "$RUNNER_TEMP/mcp-audit-build") ||
    fail "mcp-audit did not build. $advice"
  binary=$home/bin/$program
}

version=$(lower "$INPUT_VERSION")
case $version in
  '') { is_released && download "$own_tag"; } || build ;;
  latest) download latest || build ;;
  source) build ;;
  installed)
    found=$(command -v "$program") || fail "The input version is installed, but there is no $program on PATH."
    binary=$(absolute "$(dirname "$found")")/$program
    ;;
  *)
    numbered='^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9a-z.-]+)?$'
    [[ $version =~ $numbered ]] ||
      fail "The input version must be a release such as ${own_tag#v}, or latest, source or installed: $INPUT_VERSION"
    tag=v${version#v}
    if ! download "$tag"; then
      [[ $tag == "$own_tag" ]] ||
        fail "Found no release $tag for $RUNNER_OS $RUNNER_ARCH, and the Action's checkout is $own_tag."
      build
    fi
    ;;
esac

[[ $version == installed ]] || dirname "$binary" >>"$GITHUB_PATH"
set_output binary "$binary"
