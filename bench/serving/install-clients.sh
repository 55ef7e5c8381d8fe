#!/usr/bin/env bash
# Installs aiperf and SGLang's benchmark clients into .peers/serving. Run `pnpm peers` first.
set -euo pipefail

peers=$(cd "$(dirname "$0")/../.." && pwd)/.peers
home=$peers/serving
stamp=$(cksum <"$0")
[ "$(cat "$home.done" 2>/dev/null)" = "$stamp" ] && exit

echo "installing peers: aiperf and SGLang's clients" >&2
rm -rf "$home" "$home.done"
"$peers/python/bin/python" -m venv "$home/aiperf"
# SGLang's Python client imports PyTorch, so it borrows the CPU build.
"$peers/python/bin/python" -m venv --without-pip --system-site-packages "$home/sglang"
"$home/aiperf/bin/python" -m pip install --quiet uv==0.13.15
install() { "$home/aiperf/bin/uv" pip install --quiet --python "$home/$1/bin/python" "${@:2}"; }

install aiperf aiperf==0.13.0 aiohttp==3.14.5 uvloop==0.24.0 orjson==3.11.9 transformers==5.24.1
# Of SGLang's requirements, only those that its clients import: the rest is the GPU stack.
install sglang --no-deps sglang==1.0.1
install sglang aiohttp==3.14.5 datasets==5.2.0 ipython==9.19.1 meteorjson==3.13.0 msgspec==0.23.0 \
  pillow==12.3.0 pybase64==1.5.3 requests==2.34.2 tokenizers==0.23.2 transformers==5.19.0 \
  psutil==7.2.2 pydantic==2.14.4 pyzmq==27.3.0 triton==3.9.0

# The tiny model's vocabulary. Offline, aiperf finds a tokenizer only in a hub cache; SGLang takes a folder.
HF_HUB_CACHE=$home/hub HF_HUB_DISABLE_TELEMETRY=1 "$home/aiperf/bin/python" - "$home/gpt2" <<'PYTHON'
import sys
from transformers import AutoTokenizer

AutoTokenizer.from_pretrained("openai-community/gpt2", model_max_length=32768).save_pretrained(sys.argv[1])
PYTHON
echo "$stamp" >"$home.done"
