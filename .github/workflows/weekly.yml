name: Slow checks

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.command }}
    strategy:
      fail-fast: false
      matrix:
        command: [test --full, test --large, test --fuzz]
    uses: ./.github/workflows/dev.yml
    with:
      command: ${{ matrix.command }}
