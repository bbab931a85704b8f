#!/bin/sh
# Runs a command many times and reports how often it fails. Exits 1 if it ever does.
set -u

case "${1-}" in '' | 0* | *[!0-9]*) set -- ;; esac
if [ $# -lt 2 ]; then
  echo "usage: repeat.sh <runs> <command> [argument...]" >&2
  exit 2
fi
runs=$1
shift

logs=$(mktemp -d) || exit 2
failures=0
run=1
while [ "$run" -le "$runs" ]; do
  if "$@" >"$logs/run.log" 2>&1 </dev/null; then
    mv "$logs/run.log" "$logs/pass.log"
  else
    mv "$logs/run.log" "$logs/fail-$run.log"
    failures=$((failures + 1))
  fi
  run=$((run + 1))
done

echo "$failures of $runs runs failed"
if [ "$failures" -eq 0 ]; then
  rm -r "$logs"
  exit 0
fi
echo "logs: $logs"
if [ "$failures" -eq "$runs" ]; then
  echo "it always fails, so it is broken rather than flaky"
else
  # An unfixed test passes n times in a row with probability (1 - rate)^n. This n takes that below 1%.
  awk -v f="$failures" -v n="$runs" 'BEGIN { printf "a fix needs %d clean runs in a row\n", log(0.01) / log(1 - f / n) + 1 }'
fi
exit 1
