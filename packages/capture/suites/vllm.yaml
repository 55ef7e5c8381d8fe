# For vLLM, with any model that has a chat template. Give --model to replace this one.
format: llmkit-suite/1
name: vllm
engine: vllm
model: Qwen/Qwen3-8B
flags: --enable-prompt-tokens-details --max-model-len ${context}
env:
  # Only in this mode does vLLM state its dtype, its parallel sizes and its running limit. It listens on loopback.
  VLLM_SERVER_DEV_MODE: 1

vars:
  context: 4096

probes:
  cache-experiment: { rounds: 3, rules: 80 }
  determinism: { rounds: 3, max-tokens: 32, batch-size: 4 }
  greedy: { max-tokens: 32 }
  answers: { max-tokens: 32 }

loads:
  bench-random-c1: { random-input-len: 512, random-output-len: 128, max-concurrency: 1, num-prompts: 8 }
  bench-random-c8: { random-input-len: 512, random-output-len: 128, max-concurrency: 8, num-prompts: 32 }
  bench-shared-prefix:
    dataset-name: generated-shared-prefix
    gsp-num-groups: 2
    gsp-prompts-per-group: 8
    gsp-system-prompt-len: 1024
    gsp-question-len: 64
    gsp-output-len: 32
    max-concurrency: 1

experiments:
  - name: default
    clients:
      - server-info
      - generate
      - answers
      - greedy
      - structured
      - cache-experiment
      - determinism
      - bench-random-c1
      - bench-random-c8
      - bench-shared-prefix
      - metrics

  - name: no-prefix-cache
    flags: --no-enable-prefix-caching
    clients: [server-info, bench-shared-prefix]

  - name: two-running
    flags: --max-num-seqs 2
    clients: [server-info, bench-random-c8]

  # Without chunks, a step must hold the longest prompt.
  - name: short-step
    flags: --no-enable-chunked-prefill --max-num-batched-tokens 256
    expect: start-failure
    start-error: is smaller than max_model_len
