#!/usr/bin/env bash
# Installs the Debian packages that a stage needs and this machine lacks. Usage: install-system.sh STAGE...
set -euo pipefail

missing=()
# Usage: need PROGRAM PACKAGE...
need() {
  command -v "$1" >/dev/null || missing+=("${@:2}")
}

for stage in "$@"; do
  case $stage in
    build)
      need c++ g++
      need make make
      need python3 python3
      need git git
      ;;
    test)
      need openssl openssl
      need pgrep procps
      need mkfs.ext4 e2fsprogs
      need bindfs bindfs
      need qemu-aarch64 qemu-user
      need aarch64-linux-gnu-g++ g++-aarch64-linux-gnu libc6-dev-arm64-cross
      need chromium chromium
      [ -e /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf ] || missing+=(fonts-dejavu-core)
      need mpirun openmpi-bin
      need fio fio
      need ip iproute2
      need socat socat
      need zsh zsh
      need fish fish
      ;;
    full)
      need munged munge
      need slurmctld slurmctld
      need slurmd slurmd
      need sbatch slurm-client
      ;;
    release)
      need readelf binutils
      need qemu-aarch64 qemu-user
      ;;
    *)
      echo "error: unknown stage $stage; use build, test, full or release" >&2
      exit 2
      ;;
  esac
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=()
[ "$(id -u)" -eq 0 ] || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
