name: One command of ./dev

on:
  workflow_call:
    inputs:
      command:
        type: string
        required: true

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-24.04
    # Formatting and warnings differ between versions of the tools, so the system is fixed.
    container: debian:12
    timeout-minutes: 180
    env:
      XDG_CACHE_HOME: /cache
      CCACHE_MAXSIZE: 500M
    steps:
      # Without git, the checkout would be a plain folder.
      - name: Install git
        run: |
          apt-get update -qq
          apt-get install -qq --yes --no-install-recommends ca-certificates git zstd
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # The tests of the last release come from its commit.
          persist-credentials: false
      # Python's packages are left out: torch alone would fill the repository's allowance.
      - uses: actions/cache@v6
        with:
          path: |
            /cache/segbin/ccache
            /cache/segbin/clang-tidy
            /cache/segbin/mypy
          key: ${{ inputs.command }}:${{ github.sha }}
          restore-keys: "${{ inputs.command }}:"
      - run: ./dev ${{ inputs.command }}
