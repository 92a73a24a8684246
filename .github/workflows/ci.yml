name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    # Formatting and warnings differ between versions of the tools, so the system is fixed.
    container: debian:12
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        # Every change gets the quick checks. The slow ones run weekly, and on request.
        command: >-
          ${{ fromJSON((github.event_name == 'push' || github.event_name == 'pull_request')
                       && '[".ci/run"]'
                       || '["./dev test --full", "./dev test --large"]') }}
    steps:
      # Without git, the checkout would be a plain folder.
      - name: Install git
        run: |
          apt-get update -qq
          apt-get install -qq --yes --no-install-recommends ca-certificates git
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: ${{ matrix.command }}
