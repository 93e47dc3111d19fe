name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install Rust and actionlint
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
          echo "$(go env GOPATH)/bin" >>"$GITHUB_PATH"
      - uses: taiki-e/install-action@v2
        with:
          tool: cargo-deny
      - run: .ci/run
      - run: cargo deny --workspace --locked check advisories

  action:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build mcp-audit and a clean server
        run: |
          cargo build --locked --bins --example clean-server
          echo "$GITHUB_WORKSPACE/target/debug" >>"$GITHUB_PATH"
      - uses: ./
        with:
          version: installed
          server: target/debug/examples/clean-server
          threshold: 95
          name: clean-server-${{ matrix.runner }}
          upload-artifact: true
