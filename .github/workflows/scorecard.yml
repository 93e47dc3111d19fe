# Audits scorecards/servers.yaml on several runners, and publishes the site.
# It needs GitHub Actions as the source of Pages, under Settings > Pages.
name: Scorecard

on:
  workflow_dispatch:
  schedule:
    - cron: "23 4 * * 1"

permissions: {}

concurrency: scorecard

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: |
          rustup toolchain install stable --profile minimal --no-self-update
          cargo +stable build --locked --release
          cp target/release/mcp-audit scorecards/servers.yaml "$RUNNER_TEMP"
      - uses: actions/upload-artifact@v7
        with:
          name: auditor
          path: |
            ${{ runner.temp }}/mcp-audit
            ${{ runner.temp }}/servers.yaml
          retention-days: 7

  # This job runs other people's code, so it has no permission, secret or cache.
  audit:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: auditor
      - run: pipx install uv
      - name: Audit this shard
        timeout-minutes: 110
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          chmod +x mcp-audit
          exec ./mcp-audit scorecard servers.yaml --out shard --shard "$SHARD" --jobs 2
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard/results
          overwrite: true
          retention-days: 7

  # A shard that failed leaves a gap that the site names.
  merge:
    needs: [build, audit]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: read
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: auditor
      - name: Fetch the shards, and the last run's results to compare with
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh run download "$GITHUB_RUN_ID" --pattern 'shard-*' --dir downloads
          for shard in downloads/*; do
            mkdir -p "shards/${shard##*/}"
            mv "$shard" "shards/${shard##*/}/results"
          done
          # A fork's pull request can upload under any name, so only this branch of this repository counts.
          last=$(gh api "repos/$GH_REPO/actions/artifacts?name=scorecard-results&per_page=100" --jq '
            [.artifacts[] | select(.expired | not)
              | select(.workflow_run | .head_repository_id == .repository_id and .head_branch == env.GITHUB_REF_NAME)]
            | max_by(.created_at) | .workflow_run.id // empty')
          if [[ -n $last ]]; then
            gh run download "$last" --name scorecard-results --dir site/results
          fi
      - name: Build the site
        run: |
          chmod +x mcp-audit
          ./mcp-audit scorecard merge shards/* --out site
      - uses: actions/upload-artifact@v7
        with:
          name: scorecard-results
          path: site/results
          overwrite: true
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site

  publish:
    needs: merge
    if: ${{ !cancelled() && needs.merge.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
