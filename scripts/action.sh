#!/usr/bin/env bash
# The steps of action.yml: `action.sh STEP`, with the action's inputs in the environment.
set -euo pipefail

scratch="$RUNNER_TEMP/onnxcov"
bin="$scratch/venv/bin"
census="${CENSUS:-$scratch/census.db}"
arguments=()

# Adds one argument for each line of $2 that is not blank, with $1 in front.
add_lines() {
  local line
  while read -r line; do
    if [[ -n $line ]]; then arguments+=("$1$line"); fi
  done <<<"${2//$'\r'/}"
}

refuse() {
  echo "::error title=onnxcov::$1"
  exit 2
}

step_install() {
  [[ -d $bin ]] || "$PYTHON" -m venv "$scratch/venv"
  # A job may use the action twice.
  [[ -e $scratch/installed ]] || arguments+=("$GITHUB_ACTION_PATH")
  add_lines "" "$PACKAGES"
  if ((${#arguments[@]})); then "$bin/python" -m pip install --quiet --disable-pip-version-check "${arguments[@]}"; fi
  touch "$scratch/installed"
}

step_scan() {
  add_lines "" "$MODELS"
  if [[ -n $CENSUS ]]; then
    ((${#arguments[@]} == 0)) || refuse "Give the input models or the input census, not both."
  else
    ((${#arguments[@]})) || refuse "Give the input models, or else census (zoo for the ONNX Model Zoo)."
    "$bin/onnxcov" scan --census="$census" -- "${arguments[@]}"
  fi
}

# A gate that fails must not stop the report, so its verdict waits for the last step.
step_check() {
  local argument status=0 kept="$OUTPUT/check.json"
  add_lines --backend= "$BACKEND"
  ((${#arguments[@]} == 1)) || refuse "Give the input backend one value; others go in compare."
  add_lines --fail-under= "$FAIL_UNDER"
  add_lines --baseline= "$BASELINE"
  if [[ $ALLOW_MISSING == true ]]; then arguments+=(--allow-missing); fi
  add_lines "" "$OPTIONS"
  rm -f "$scratch/check.json"
  "$bin/onnxcov" check --census="$census" "${arguments[@]}" --format=json --output="$scratch/check.json" \
    2>"$scratch/check.log" || status=$?
  cat "$scratch/check.log"
  if ((status > 1)) || [[ ! -f $scratch/check.json ]]; then exit "$status"; fi
  mkdir -p -- "$OUTPUT"
  # A failed gate must not replace its own baseline, or the next run would pass.
  for argument in "${arguments[@]}"; do
    if ((status)) && [[ $argument == --baseline=* && ${argument#*=} -ef $kept ]]; then
      kept="$OUTPUT/check-failed.json"
    fi
  done
  cp -- "$scratch/check.json" "$kept"
  "$bin/python" -I "$GITHUB_ACTION_PATH/scripts/action_verdict.py" "$status" "$scratch" >>"$GITHUB_OUTPUT"
}

step_verify() {
  local status=0 passed=true
  rm -f "$scratch/verify.md"
  add_lines --on= "$RUNTIME"
  ((${#arguments[@]})) || return 0
  add_lines --backend= "$BACKEND"
  add_lines "" "$VERIFY_OPTIONS"
  "$bin/onnxcov" verify --census="$census" "${arguments[@]}" --failures="$OUTPUT/failures" --format=markdown \
    --output="$scratch/verify.md" || status=$?
  if ((status > 1)); then exit "$status"; fi
  if ((status)); then
    passed=false
    printf '> [!CAUTION]\n> Models failed on the runtime. The end of this summary says where.\n\n' >>"$scratch/verdict.md"
  fi
  echo "passed=$passed" >>"$GITHUB_OUTPUT"
}

step_report() {
  add_lines --backend= "$BACKEND"
  add_lines --backend= "$COMPARE"
  add_lines --target= "$TARGET"
  add_lines --history= "$HISTORY"
  add_lines --conformance= "$CONFORMANCE"
  add_lines "" "$OPTIONS"
  "$bin/onnxcov" report --census="$census" --output="$OUTPUT" --label="${GITHUB_SHA:0:7}" "${arguments[@]}"
}

step_summary() {
  cat -- "$scratch/verdict.md" "$OUTPUT/summary.md" >>"$GITHUB_STEP_SUMMARY"
  # GitHub drops a summary of more than 1 MiB.
  if [[ -f $scratch/verify.md ]]; then
    { printf '\n### The models on the runtime\n\n'; head -c 500000 -- "$scratch/verify.md"; } >>"$GITHUB_STEP_SUMMARY"
  fi
}

step_artifact() {
  local name=$ARTIFACT
  if [[ $UPLOAD == failure ]]; then
    name+="-$GITHUB_JOB-$(od -An -N4 -tx1 /dev/urandom | tr -d ' \n')"
    echo "::notice title=onnxcov::The report goes to the artifact $name. To choose, give each use its own artifact."
  fi
  echo "name=$name" >>"$GITHUB_OUTPUT"
}

step_gate() {
  if [[ $VERIFIED == false ]]; then
    echo "::error title=onnxcov::Models failed on the runtime. The job summary says where."
    [[ $PASSED != true ]] || exit 1
  fi
  [[ $PASSED != true ]] || return 0
  grep '^Failed: ' "$scratch/check.log" || true
  echo "::error title=onnxcov::Coverage fell short. The job summary says where."
  exit 1
}

# The Python of setup-python needs its own libpython. Only these steps are told where that is, not the whole job.
if [[ $1 == install ]]; then
  mkdir -p "$scratch"
  echo "${PYTHON%/bin/*}/lib" >"$scratch/python-lib"
fi
if [[ -f $scratch/python-lib ]]; then
  LD_LIBRARY_PATH="$(<"$scratch/python-lib")${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  export LD_LIBRARY_PATH
fi

"step_$1"
