# Comes before each shell snippet of the docs. UNASKED is the binary.
set -euo pipefail
# A sync without --from must fail here, and never reach the public service.
export UNASKED_SYNC_FROM=no-address-in-tests

# Starts a command that listens, on a free port, and stops it once it does.
listens() {
  local arguments=() log process
  while (($#)); do
    case $1 in
      --listen) shift ;;
      --admin-listen) arguments+=("$1" 127.0.0.1:0) && shift ;;
      *) arguments+=("$1") ;;
    esac
    shift
  done
  log=$(mktemp -p .)
  "$UNASKED" "${arguments[@]}" --listen 127.0.0.1:0 >"$log" 2>&1 &
  process=$!
  until grep -q '^Listening on ' "$log"; do
    kill -0 $process 2>/dev/null || { cat "$log" >&2 && return 2; }
    sleep 0.05
  done
  kill $process
}

unasked() {
  case $1 in
    serve | proxy) listens "$@" ;;
    # Benchmarks stay out of the tests, so only the flags are read.
    bench) "$UNASKED" "$@" --help >/dev/null ;;
    # 1 means "breached" or "not found".
    check | get | has | search | audit) "$UNASKED" "$@" || (($? == 1)) ;;
    *) "$UNASKED" "$@" ;;
  esac
}

curl() { command curl --fail-with-body --silent --show-error "$@"; }

for program in npm npx cargo git pip docker sudo systemctl; do
  eval "$program() { echo '$program is not run here: put <!-- not run: reason --> above the snippet' >&2; return 1; }"
done
