#!/usr/bin/env bash
# Builds @tensorflow/tfjs-node-gpu against a libtensorflow of your choice, in place of the 2.9.1 it downloads.
# Usage: link-tfjs.sh LIBTENSORFLOW_PREFIX TARGET_FOLDER, then set LLMKIT_TFJS_DIR=TARGET_FOLDER.
set -euo pipefail

if [ $# -ne 2 ]; then
  echo "usage: link-tfjs.sh LIBTENSORFLOW_PREFIX TARGET_FOLDER" >&2
  exit 2
fi
if [ ! -e "$1/lib/libtensorflow.so" ] || [ ! -e "$1/include/tensorflow/c/c_api.h" ]; then
  echo "error: $1 needs lib/libtensorflow.so and include/tensorflow/c/c_api.h" >&2
  exit 2
fi
prefix=$(cd "$1" && pwd)
mkdir -p "$2"
cd "$2"

[ -e package.json ] || echo '{ "private": true }' >package.json
npm install --ignore-scripts --no-audit --no-fund --loglevel=error @tensorflow/tfjs-node-gpu@4.22.0

cd node_modules/@tensorflow/tfjs-node-gpu
mkdir -p deps
ln -sfn "$prefix/lib" deps/lib
ln -sfn "$prefix/include" deps/include
npx --no-install node-pre-gyp install --build-from-source --loglevel=error
