# Written by `driftless init`, and yours to edit.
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

defaults:
  run:
    shell: bash
    working-directory: @FOLDER@

jobs:
  check:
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
@INSTALL@
      - name: Install the platforms and the dependencies
        run: driftless platforms install
      - name: Check
        run: driftless check --html "$RUNNER_TEMP/reports/check.html" --junit "$RUNNER_TEMP/reports/check.xml"
      - name: Play the long scenarios
        if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        run: driftless check --long --html "$RUNNER_TEMP/reports/long.html"
      - name: Search for drift
        if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        run: driftless fuzz --time 20m --html "$RUNNER_TEMP/reports/fuzz.html"
      - name: Gate the release
        if: startsWith(github.ref, 'refs/tags/')
        run: driftless gate --allow-unreleased --html "$RUNNER_TEMP/reports/gate.html"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: reports
          path: ${{ runner.temp }}/reports
          overwrite: true
