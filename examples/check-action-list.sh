#!/usr/bin/env bash
# Fails if an action list has got worse than a reference. Copy it into your repository.
#
#   check-action-list.sh REFERENCE.simc CANDIDATE.simc [flags for simfleet run]
#
# It needs simfleet and jq. It uses the cluster at SIMFLEET_ADDR or NOMAD_ADDR. With
# neither, it starts a throwaway one on this machine.
#
#   SIMC       the engine of a throwaway cluster (default simc on PATH)
#   TOLERANCE  the loss that passes, in percent (default 0.1)
#   TIMEOUT    how long each sim may take (default 30m)
#   OUT        a directory in which to keep both results (default none)
#
# It exits with 0 if the candidate passes and 5 if it is clearly worse. Any other
# code means that there is no answer.
set -euo pipefail

if [ $# -lt 2 ]; then
  echo "usage: $0 REFERENCE.simc CANDIDATE.simc [flags for simfleet run]" >&2
  exit 2
fi
reference=$1 candidate=$2
shift 2

work=$(mktemp -d)
out=${OUT:-$work}
cluster=
clean_up() {
  if [ -n "$cluster" ] && kill "$cluster" 2>/dev/null; then wait "$cluster" || true; fi
  rm -rf "$work"
}
trap clean_up EXIT

if [ -z "${SIMFLEET_ADDR:-}${NOMAD_ADDR:-}" ]; then
  simfleet dev --dir "$work/cluster" --nodes 1 --simc "${SIMC:-simc}" >/dev/null &
  cluster=$!
  until [ -e "$work/cluster/env" ]; do
    kill -0 "$cluster" 2>/dev/null || exit 1 # it has said why
    sleep 0.2
  done
  . "$work/cluster/env"
fi

# run NAME FILE [flags] leaves the outcome in $out/NAME.json and the result files in $out/NAME.
run() {
  local name=$1 code=0
  shift
  simfleet run --json --no-stand-in --target-error 0.1 --timeout "${TIMEOUT:-30m}" \
    --label "$name" --out "$out/$name" "$@" >"$out/$name.json" || code=$?
  if [ "$code" = 4 ]; then # Nobody will read the result, so free the pool.
    simfleet cancel "$(jq -r .id "$out/$name.json")" >&2 || true
  fi
  return "$code"
}

mkdir -p "$out"
run reference "$reference" "$@"
# Name the reference's engine, in case the cluster's default changes in between.
engine=$(jq -r '.status.engine.name // empty' "$out/reference.json")
run candidate "$candidate" "$@" ${engine:+--engine "$engine"}

# A name can move to another build, and without one each node runs its own SimC.
hashes=$(jq -s 'map(.status.engine.hash) | unique | length' "$out"/{reference,candidate}.json)
builds=$(jq -s 'map(.simfleet.builds[]?) | unique | length' "$out"/{reference,candidate}/data.json)
if [ "$hashes" != 1 ] || [ "$builds" != 1 ]; then
  echo "The two sims did not run on one build of SimC, so they are not compared." >&2
  exit 2
fi

simfleet diff "$(jq -r .id "$out/reference.json")" "$(jq -r .id "$out/candidate.json")" \
  --fail-if-worse --tolerance "${TOLERANCE:-0.1}"
