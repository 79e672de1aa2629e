#!/usr/bin/env bash
# The zoo's report, with every dated profile compared: `zoo_report.sh DIR [options of report]`.
set -euo pipefail

backends=()
for profile in "$(dirname "$0")"/../onnxcov/data/profiles/*.yaml; do
  backends+=("$(basename "$profile" .yaml)")
done
# Sorted alike in every locale, and with time for the search to end by itself, so that the output is the same.
read -ra backends < <(printf '%s\n' "${backends[@]}" | LC_ALL=C sort | xargs)
"${ONNXCOV:-onnxcov}" report --census zoo --from-scratch --time-limit 300 "${backends[@]/#/--backend=}" -o "$@"
