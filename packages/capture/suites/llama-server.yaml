# For llama-server on a CPU, with any small GGUF that has a chat template.
format: llmkit-suite/1
name: llama-server
engine: llama-server
flags: --ctx-size ${context} --parallel 2 --metrics

vars:
  # For both slots together.
  context: 4096

probes:
  cache-experiment: { rounds: 3, rules: 30 }
  determinism: { rounds: 2, max-tokens: 24, batch-size: 2 }
  greedy: { max-tokens: 24 }
  answers: { max-tokens: 24 }

loads:
  bench-random-c1: { random-input-len: 128, random-output-len: 32, max-concurrency: 1, num-prompts: 4 }
  bench-random-c2: { random-input-len: 128, random-output-len: 32, max-concurrency: 2, num-prompts: 8 }
  bench-shared-prefix:
    dataset-name: generated-shared-prefix
    gsp-num-groups: 2
    gsp-prompts-per-group: 3
    gsp-system-prompt-len: 384
    gsp-question-len: 32
    gsp-output-len: 16
    max-concurrency: 1

experiments:
  # The probes go first: what a concurrent load leaves in each slot depends on timing.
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
      - bench-random-c2
      - bench-shared-prefix
      - metrics

  - name: no-prompt-cache
    flags: --no-cache-prompt
    clients: [bench-shared-prefix]

  - name: q8-keys
    flags: --cache-type-k q8_0
    clients: [answers, greedy]

  - name: bad-cache-type
    flags: --cache-type-k none
    expect: start-failure
    start-error: Unsupported cache type
