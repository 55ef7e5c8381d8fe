# shellcheck shell=bash
# What the scripts in this folder share. They start the engines of `pnpm peers` on a CPU, with telemetry off.
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck disable=SC2034 # The scripts that source this one read it.
peers=$here/../../.peers

export HF_HUB_OFFLINE=1 HF_HUB_DISABLE_TELEMETRY=1 DO_NOT_TRACK=1
export GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1
