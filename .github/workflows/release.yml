name: Release

# A run that is started by hand builds every archive and publishes nothing.
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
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
        # Each on its own kind of machine, since the binary writes its completions and man pages.
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04, binary: mcp-audit }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm, binary: mcp-audit }
          - { target: x86_64-apple-darwin, runner: macos-15-intel, binary: mcp-audit }
          - { target: aarch64-apple-darwin, runner: macos-15, binary: mcp-audit }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, binary: mcp-audit.exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/dist/${{ matrix.binary }}
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install musl's C compiler
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --no-self-update --target "$TARGET"
          cargo +stable build --locked --profile dist --target "$TARGET"
      - name: Audit the demo
        run: '"$BINARY" demo'
      - name: Package
        run: bash action/package.sh archive "$TARGET" "$BINARY" dist
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  publish:
    needs: build
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Write the checksums
        run: bash action/package.sh index "$GITHUB_REF_NAME" "$GITHUB_SHA" dist
      - name: Publish
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes --prerelease="$PRERELEASE"
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
