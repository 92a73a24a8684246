name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # What .ci/run runs, side by side.
  check:
    name: ${{ matrix.command }}
    strategy:
      fail-fast: false
      matrix:
        command: [lint, test cpp, test python, docs, test --cuda, gpu --no-card, wheel --check]
    uses: ./.github/workflows/dev.yml
    with:
      command: ${{ matrix.command }}
