#!/usr/bin/env bash
# Runs a program on an emulated processor that has nothing beyond its architecture's base.
# usage: scripts/emulate.sh aarch64|x86_64 PROGRAM [ARGS]
set -euo pipefail

# A death test starts its program again by argv[0], which would leave the emulator. So argv[0] is
# this script, and the environment remembers the rest.
if [[ ! -v SEGBIN_EMULATED_PROGRAM ]]; then
  export SEGBIN_EMULATED_MACHINE=$1 SEGBIN_EMULATED_PROGRAM=$2
  shift 2
fi

case $SEGBIN_EMULATED_MACHINE in
  aarch64) qemu=(qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu) ;;
  x86_64) qemu=(qemu-x86_64 -cpu qemu64) ;;
  *)
    echo "emulate.sh: the machine must be aarch64 or x86_64, not '$SEGBIN_EMULATED_MACHINE'" >&2
    exit 2
    ;;
esac

# With GLib's own allocator, QEMU can hang in the child of a program that has threads.
export G_SLICE=always-malloc
exec "${qemu[@]}" -0 "${BASH_SOURCE[0]}" "$SEGBIN_EMULATED_PROGRAM" "$@"
