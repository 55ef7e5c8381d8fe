#!/usr/bin/env bash
# Runs a command on conda-forge's newest Node. To get a newer one later, delete .peers/node.done.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
bash "$root/scripts/install-peers.sh" --only node
export PATH=$root/.peers/node/bin:$PATH
echo "on Node $(node --version)" >&2
exec "$@"
