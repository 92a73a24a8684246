#!/usr/bin/env bash
# Runs clang-tidy on one source file, with the flags of the build that compiles it.
set -euo pipefail
file=$1
build=build/dev
if [[ $file == python/* ]]; then build=build/python; fi

# Only a failure is shown: a pass still prints how many warnings system headers had.
if ! report=$(clang-tidy --quiet -p "$build" \
  --header-filter='/(include/segbin|src|cann|python|tests|bench|examples)/' \
  --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-ignored-optimization-argument \
  "$file" 2>&1); then
  echo "$report"
  exit 1
fi
