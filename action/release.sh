# shellcheck shell=bash
# What a release holds: package.sh writes these files, and install.sh reads them.
# shellcheck disable=SC2034
CHECKSUMS=SHA256SUMS
COMMIT=COMMIT

# target_of RUNNER_OS RUNNER_ARCH prints nothing for a machine that has no binary.
target_of() {
  case $1/$2 in
    Linux/X64) echo x86_64-unknown-linux-musl ;;
    Linux/ARM64) echo aarch64-unknown-linux-musl ;;
    macOS/X64) echo x86_64-apple-darwin ;;
    macOS/ARM64) echo aarch64-apple-darwin ;;
    Windows/X64 | Windows/ARM64) echo x86_64-pc-windows-msvc ;;
  esac
}

# The folder in a target's archive. It holds no version, so that the latest release has a fixed address.
package_of() {
  echo "mcp-audit-$1"
}

# version_of CHECKOUT
version_of() {
  sed -n '/^version = /{s/^[^"]*"\([^"]*\)".*/\1/p;q;}' "$1/Cargo.toml"
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}
