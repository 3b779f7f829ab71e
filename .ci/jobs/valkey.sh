#!/usr/bin/env bash
# The shared cache against a real server: its own tests, then the layer's, with the server up and with it being killed.
set -euo pipefail
cd "$(dirname "$0")/../.."
source .ci/conda.sh

conda_env valkey valkey-server

npm run -s build
npm run -s jest -- -c jest.external.config.js test/external/valkey

port=$(node -e "const s = net.createServer().listen(0, '127.0.0.1', () => { console.log(String(s.address().port)); s.close(); })")
serve=(valkey-server --bind 127.0.0.1 --port "$port" --save '' --loglevel warning)
# The property test runs in virtual time, so it brings a simulated cache of its own, and kills that.
layer=(npm run -s jest -- test/runtime --testPathIgnorePatterns schedules)
export ONCEFLOW_TEST_CACHE_URL="redis://127.0.0.1:$port"
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT

"${serve[@]}" >/dev/null &
server=$!
"${layer[@]}"
hits=$(valkey-cli -h 127.0.0.1 -p "$port" info stats | sed -n 's/^keyspace_hits:\([0-9]*\).*/\1/p')
echo "The cache served $hits hits."
[ "$hits" -gt 0 ]
kill "$server"
wait "$server" || true

"${layer[@]}" &
tests=$!
kills=0
while kill -0 "$tests" 2>/dev/null; do
  "${serve[@]}" >/dev/null &
  server=$!
  sleep 1.5
  kill -KILL "$server"
  wait "$server" 2>/dev/null || true
  kills=$((kills + 1))
  sleep 0.3
done
wait "$tests"
echo "The tests passed while the server was killed $kills times."
[ "$kills" -gt 1 ]
