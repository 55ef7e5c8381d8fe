# Does SGLang's HiCache give pages back intact, from host memory and from files?
#   capture-experiments --suite kv-tier-sglang.yaml
# HiCache needs a GPU, so this suite has run only with --simulate.
format: llmkit-suite/1
engine: sglang
model: Qwen/Qwen3-8B
# A small pool is quick to fill.
flags: --enable-hierarchical-cache --page-size 64 --max-total-tokens 16384
probes:
  kv-restore: { evict-tokens: 50000 }
experiments:
  # Host memory holds 65,536 tokens here, so the prompt stays there.
  - name: host
    flags: --hicache-ratio 4
    clients: [kv-restore]
  # Here it holds 32,768, so only the files still have the prompt.
  - name: file
    flags: --hicache-ratio 2 --hicache-storage-backend file --hicache-storage-prefetch-policy wait_complete
    clients: [kv-restore]
