engine: sglang
model: m
flags: --attention-backend flashinfer --admin-token planted-flag --cache-url redis://:planted/url@cache --api-key planted-key
env: { GITHUB_PAT: planted-env }
probes:
  greedy: { prompts: [Once upon a time], max-tokens: 4 }
loads:
  bench-small: { random-input-len: 20, random-output-len: 4, num-prompts: 3 }
experiments:
  - name: default
    clients: [server-info, generate, greedy, bench-small, metrics]
