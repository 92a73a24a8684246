# shellcheck shell=bash disable=SC2034,SC2154
# The run of ./dev gpu on a card. Time there is scarce, so it has a deadline, the most valuable steps
# come first, and one that fails does not stop the next. It shares the variables of run_gpu.

GPU_TESTS=$GPU_BUILD/tests/cuda/segbin_gpu_tests
GPU_STEP_LOGS=$GPU_BUILD/steps
GPU_SHARDS=4 # Each process makes a CUDA context, and they all take turns on the card.

# Few enough for compute-sanitizer, which makes a kernel many times slower.
SANITIZED_TESTS=(
  '*.AgreesWithTheReferenceOnRandomCalls'
  BackEnd.CountsInTablesOfMoreThanTheUsualSize
  BackEnd.SumsGroupsOfEveryLengthAroundAPiece
  Bincount.NamesTheFirstBadIdAndLeavesOutAsItWas
  ByteHistogram.OverflowsNoNarrowCounterOnEqualBytes
  Every/GpuReducer.IsRightForLongGroups/max
  ExpSegsumBackward.IsRightAcrossStripsOfColumns
  GpuExactSum.IsRightForRandomCalls
  GpuGradients.AreRightAlongRandomAxes
)

# GoogleTest passes when a filter matches nothing, as after a test is renamed.
require_sanitized_tests() {
  local pattern
  for pattern in "${SANITIZED_TESTS[@]}"; do
    [[ $("$GPU_TESTS" --gtest_list_tests --gtest_filter="$pattern") ]] ||
      fail "no test matches $pattern, which SANITIZED_TESTS names"
  done
}

report() { printf '%s\n' "$@" >>"$gpu_logs/report.md"; }

# Makes in_time a prefix that stops a command after that percentage of the time left.
allow() {
  local seconds=$(((gpu_deadline - SECONDS) * $1 / 100))
  in_time=(timeout --kill-after=3 $((seconds > 0 ? seconds : 1)))
}

# Takes a name and a command, and runs that in the background.
start_step() {
  echo "dev: at $SECONDS s, starting $1"
  (
    local began=$SECONDS status=0
    "${@:2}" >"$GPU_STEP_LOGS/$1.log" 2>&1 || status=$?
    echo "$status $((SECONDS - began))" >"$GPU_STEP_LOGS/$1.end"
  ) &
  gpu_steps+=("$1")
}

# Reports a step that has ended. Steps whose names differ only after a hyphen share a log.
report_step() {
  local log=$GPU_STEP_LOGS/$1.log status seconds outcome passed
  read -r status seconds <"$GPU_STEP_LOGS/$1.end"
  case $status in
    0) outcome=passed ;;
    124) outcome="OUT OF TIME" ;;
    *) outcome="FAILED with status $status" ;;
  esac
  passed=$(grep --text --count --extended-regexp '^\[ +OK \]|::.* PASSED' "$log") || passed=""
  report "- $1: $outcome, after $seconds s${passed:+; $passed tests passed}"
  if ((status != 0)); then
    gpu_has_failed=true
    report "" "$(tail --lines=8 "$log" | cut --characters=-160 | sed 's/^/      /')" ""
  fi
  tail --verbose --bytes=2M "$log" >>"$gpu_logs/${1%%-*}.log"
}

finish_steps() {
  local name
  wait
  for name in "${gpu_steps[@]}"; do report_step "$name"; done
  gpu_steps=()
}

test_on_card() {
  local shard
  for ((shard = 0; shard < GPU_SHARDS; ++shard)); do
    GTEST_TOTAL_SHARDS=$GPU_SHARDS GTEST_SHARD_INDEX=$shard \
      start_step "cpp-shard$shard" "${in_time[@]}" "$GPU_TESTS"
  done
  start_step cpp-example "${in_time[@]}" ctest --test-dir "$GPU_BUILD" \
    --tests-regex '^Cuda\.gpu_example$' --no-tests=error --output-on-failure
  start_step python "${in_time[@]}" "${python_with[@]}" -m pytest tests/torch_cuda -m gpu \
    --verbose --tb=short
}

time_on_card() {
  local peer=()
  if [[ -f $GPU_BUILD/cub_histogram.so ]]; then peer=(--cub "$GPU_BUILD/cub_histogram.so"); fi
  start_step benchmark "${in_time[@]}" "${python_with[@]}" -m bench.gpu "${peer[@]}"
}

# Some tests provoke errors from CUDA's API on purpose.
sanitize_on_card() {
  local IFS=: tool
  for tool in memcheck racecheck initcheck synccheck; do
    SEGBIN_TEST_ROUNDS=${SEGBIN_TEST_ROUNDS:-5} start_step "sanitizer-$tool" "${in_time[@]}" \
      compute-sanitizer --tool "$tool" --error-exitcode 1 --report-api-errors no \
      "$GPU_TESTS" --gtest_filter="${SANITIZED_TESTS[*]}"
  done
}

# Takes the card's compute capability, such as 90.
run_steps_on_card() {
  # A warning from a newer compiler is no reason to leave the card idle.
  gpu_defines+=(SEGBIN_WERROR=OFF)
  allow 100
  CUDAARCHS=${CUDAARCHS:-$1-real} pip_output=--verbose \
    start_step build build_with_cuda segbin_gpu_tests
  finish_steps
  if $gpu_has_failed; then return; fi
  use_segbin_in "$GPU_BUILD/site"

  allow 50
  OMP_WAIT_POLICY=passive test_on_card # They share the cores, so none may spin.
  start_step build-cub with_ccache build_cub_peer "-arch=sm_$1"
  finish_steps

  allow 65
  time_on_card
  finish_steps

  allow 100
  OMP_WAIT_POLICY=passive sanitize_on_card
  finish_steps
  report "" "$(grep --text '^|' "$gpu_logs/benchmark.log")"
}

# Takes the minutes allowed, and the folder for the report and the logs.
check_with_card() {
  local gpu_deadline=$(($1 * 60 - 10)) gpu_logs=$2 gpu_steps=() gpu_has_failed=false card
  card=$("$gpu_python" -c 'import platform, torch
print(*torch.cuda.get_device_capability(), sep="", end=" ")
print(torch.cuda.get_device_name(), end=", ")
print(f"torch {torch.__version__}, Python {platform.python_version()}")') ||
    fail "torch finds no GPU; ./dev gpu --no-card runs the checks that need none"
  mkdir -p "$gpu_logs" "$GPU_STEP_LOGS"
  rm -f "$gpu_logs"/{report.md,{build,cpp,python,benchmark,sanitizer}.log}
  report "# segbin on ${card#* }, CUDA $(nvcc --version | grep --only-matching 'V[0-9.]*$')" ""

  run_steps_on_card "${card%% *}"
  report "" "The run took $SECONDS s."
  cat "$gpu_logs/report.md"
  echo "dev: the report and the logs are in $gpu_logs"
  ! $gpu_has_failed
}
