#!/usr/bin/env bash
# Fails unless LIBRARY exports each function and class that HEADERS mark for export, and no other.
# usage: check_exports.sh LIBRARY HEADERS
set -euo pipefail
library=$1 headers=$2

# The name after each SEGBIN_*API: that of a class, or the last word before the parameters.
declared() {
  find "$headers" -name '*.h' -exec grep --no-filename --invert-match '^#' {} + | tr '\n' ' ' |
    grep --only-matching --perl-regexp \
      '(class|struct) SEGBIN_\w*API \K\w+|SEGBIN_\w*API [^;{(]*?\K\w+(?=\()' | sort --unique
}

# The outermost name within segbin:: or ge::, which for a member is that of its class.
exported() {
  nm --dynamic --defined-only --demangle --format=just-symbols "$library" |
    sed --regexp-extended 's/^(typeinfo|typeinfo name|vtable) for //; s/^(segbin|ge):://' |
    grep --only-matching '^\w*' | sort --unique
}

declared=$(declared)
exported=$(exported)
diff --unified=0 --label declared --label exported <(echo "$declared") <(echo "$exported")
