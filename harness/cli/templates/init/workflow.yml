# Written by `cargo driftless init`, and yours to edit. Each file in platforms/ becomes a job.
name: @NAME@

on:
  pull_request:
  push:
    branches: [main, master]
    tags: ["**"]
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  # How many jobs share the scenarios of each platform.
  SHARDS: 1

defaults:
  run:
    shell: bash
    working-directory: @FOLDER@

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    outputs:
      matrix: ${{ steps.matrix.outputs.matrix }}
    steps:
      - &checkout
        uses: actions/checkout@v7
        with:
          persist-credentials: false
          submodules: recursive
      - &cache
        uses: actions/cache@v6
        with:
          path: |
            ~/.cargo/registry/cache
            ~/.cargo/git/db
            ${{ runner.temp }}/cli
            @TARGET@
          key: @NAME@/${{ github.job }}/${{ env.PLATFORM }}/${{ hashFiles('**/Cargo.lock', '**/rust-toolchain*') }}
          restore-keys: @NAME@/${{ github.job }}/${{ env.PLATFORM }}/
      - &install
        name: Install driftless
        run: |
          cargo +stable install @SOURCE@ --locked --root "$RUNNER_TEMP/cli"
          echo "$RUNNER_TEMP/cli/bin" >> "$GITHUB_PATH"
      - &install-platform
        name: Install the platform
        run: cargo driftless platforms install "${PLATFORM:-host}"
      - name: List the jobs
        id: matrix
        run: |
          matrix=$(cargo driftless platforms matrix --shards "$SHARDS")
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"
      # A cache is never written twice, so the search's cases get a new one in each run.
      - &corpus
        uses: actions/cache@v6
        with:
          path: |
            @TARGET@/driftless/corpus
          key: @NAME@/corpus/${{ github.run_id }}/${{ github.job }}
          restore-keys: @NAME@/corpus/
      - name: Generate scenarios for every job to play
        run: cargo driftless generate --out "$RUNNER_TEMP/generated/cases.txt"
      - uses: actions/upload-artifact@v7
        with:
          name: generated
          path: ${{ runner.temp }}/generated
          overwrite: true
          retention-days: 7

  record:
    name: record ${{ matrix.platform }} ${{ matrix.shard }}
    needs: plan
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      PLATFORM: ${{ matrix.platform }}
      SHARD: ${{ matrix.shard }}
    steps:
      - *checkout
      - *cache
      - *install
      - *install-platform
      - uses: actions/download-artifact@v8
        with:
          name: generated
          path: ${{ runner.temp }}/generated
      - name: Record
        run: >-
          cargo driftless record --platform "$PLATFORM" --shard "$SHARD/$SHARDS"
          --generated "$RUNNER_TEMP/generated/cases.txt"
          --out "$RUNNER_TEMP/bundles/$PLATFORM-$SHARD.bundle"
      # A job that has a finding fails, and still has a bundle.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: bundle-${{ matrix.platform }}-${{ matrix.shard }}
          path: ${{ runner.temp }}/bundles
          overwrite: true
          retention-days: 7

  # These two run whatever failed before them, since a skipped job counts as a pass.
  compare:
    needs: record
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - *checkout
      - *cache
      - *install
      - &bundles
        uses: actions/download-artifact@v8
        with:
          pattern: bundle-*
          merge-multiple: true
          path: ${{ runner.temp }}/bundles
      - name: Compare
        run: >-
          cargo driftless compare "$RUNNER_TEMP/bundles"
          --html "$RUNNER_TEMP/reports/compare.html" --junit "$RUNNER_TEMP/reports/compare.xml"
      - &reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: reports-${{ github.job }}
          path: ${{ runner.temp }}/reports
          overwrite: true

  gate:
    needs: record
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          # With every tag, for the last release.
          fetch-depth: 0
          persist-credentials: false
          submodules: recursive
      - *cache
      - *install
      - *install-platform
      - *bundles
      - *corpus
      - name: Gate
        run: >-
          cargo driftless gate --allow-unreleased --bundle "$RUNNER_TEMP/bundles"
          --html "$RUNNER_TEMP/reports/gate.html" --markdown "$RUNNER_TEMP/reports/gate.md"
      - *reports

  search:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    steps:
      - *checkout
      - *cache
      - *install
      - name: Install every platform that runs on Linux
        run: cargo driftless platforms install
      - name: Play the long scenarios
        run: cargo driftless check --long --html "$RUNNER_TEMP/reports/long.html"
      - *corpus
      - name: Fuzz
        if: ${{ !cancelled() }}
        run: cargo driftless fuzz --time 20m --html "$RUNNER_TEMP/reports/fuzz.html"
      - name: Keep the shrunk scenarios
        if: ${{ !cancelled() }}
        run: if [ -d golden/scenarios/found ]; then cp -r golden/scenarios/found "$RUNNER_TEMP/reports"; fi
      - *reports
