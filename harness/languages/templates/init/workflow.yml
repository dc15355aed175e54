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
      rust: ${{ steps.matrix.outputs.rust }}
    steps:
      - &checkout
        uses: actions/checkout@v7
        with:
          lfs: true
          persist-credentials: false
          submodules: recursive
      # All jobs on one system share it.
      - &cli
        uses: actions/cache@v6
        with:
          path: ${{ runner.temp }}/cli
          key: driftless-cli/${{ runner.os }}/${{ runner.arch }}/${{ hashFiles(@DECIDING@) }}
      - &install
        name: Install driftless
        run: |
          [ -d "$RUNNER_TEMP/cli/bin" ] || cargo +stable install @SOURCE@ --locked --root "$RUNNER_TEMP/cli"
          rustup toolchain install --profile minimal --no-self-update
          echo "$RUNNER_TEMP/cli/bin" >> "$GITHUB_PATH"
          echo "CACHE_AGE=$(date -u +%G-%V)-$(rustc --version | tr -cd '[:alnum:].')" >> "$GITHUB_ENV"
      # A cache is never written twice, so its key has the week and the compiler.
      - &cache
        uses: actions/cache@v6
        with:
          path: |
            ~/.cargo/registry/cache
            ~/.cargo/git/db
            @TARGET@
          key: @NAME@/${{ github.job }}/${{ env.PLATFORM }}/${{ env.CACHE_AGE }}/${{ hashFiles('**/Cargo.lock', '**/rust-toolchain*') }}
          restore-keys: @NAME@/${{ github.job }}/${{ env.PLATFORM }}/
      - &install-platform
        name: Install the platform
        run: cargo driftless platforms install "${PLATFORM:-host}"
      - name: List the jobs
        id: matrix
        run: |
          matrix=$(cargo driftless platforms matrix --shards "$SHARDS")
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"
          rustc --version | sed -nE 's/^rustc ([0-9.]+) .*/rust=\1/p' >> "$GITHUB_OUTPUT"
      # The search's cases get a new cache in each run.
      - &corpus
        uses: actions/cache/restore@v6
        with:
          path: |
            @TARGET@/driftless/corpus
          key: @NAME@/corpus/${{ env.PLATFORM || 'host' }}/${{ env.SHARD || 1 }}/${{ github.run_id }}/${{ github.job }}
          restore-keys: @NAME@/corpus/${{ env.PLATFORM || 'host' }}/${{ env.SHARD || 1 }}/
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
    strategy: &matrix
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env: &platform
      PLATFORM: ${{ matrix.platform }}
      SHARD: ${{ matrix.shard }}
      # Machines may hold different stable compilers on one day.
      RUSTUP_TOOLCHAIN: ${{ needs.plan.outputs.rust }}
    steps:
      - *checkout
      - *cli
      - *install
      - *cache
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
      - *cli
      - *install
      - *cache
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
          name: reports-${{ github.job }}${{ env.PLATFORM }}${{ env.SHARD }}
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
          lfs: true
          persist-credentials: false
          submodules: recursive
      - *cli
      - *install
      - *cache
      - name: Fetch the releases, with their compilers and large files
        run: cargo driftless platforms install host --releases
        env:
          GH_TOKEN: ${{ github.token }}
          GIT_CONFIG_PARAMETERS: "'credential.helper=!gh auth git-credential'"
      - *bundles
      - *corpus
      - name: Gate
        run: >-
          cargo driftless gate --allow-unreleased --bundle "$RUNNER_TEMP/bundles"
          --html "$RUNNER_TEMP/reports/gate.html" --markdown "$RUNNER_TEMP/reports/gate.md"
      - *reports

  search:
    name: search ${{ matrix.platform }} ${{ matrix.shard }}
    needs: plan
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    strategy: *matrix
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 240
    env: *platform
    steps:
      - *checkout
      - *cli
      - *install
      - *cache
      - *install-platform
      - name: Play the long scenarios
        run: cargo driftless check --long --platform "$PLATFORM" --shard "$SHARD/$SHARDS" --html "$RUNNER_TEMP/reports/long.html"
      - *corpus
      - name: Fuzz
        if: ${{ !cancelled() }}
        run: cargo driftless fuzz --platform "$PLATFORM" --time 20m --html "$RUNNER_TEMP/reports/fuzz.html"
      # Also after a finding, which fails the job.
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v6
        with:
          path: |
            @TARGET@/driftless/corpus
          key: @NAME@/corpus/${{ env.PLATFORM || 'host' }}/${{ env.SHARD || 1 }}/${{ github.run_id }}/${{ github.job }}
      - name: Keep the shrunk scenarios
        if: ${{ !cancelled() }}
        run: if [ -d golden/scenarios/found ]; then cp -r golden/scenarios/found "$RUNNER_TEMP/reports"; fi
      - *reports
