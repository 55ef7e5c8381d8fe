# For Ollama, with a model that it has already pulled. Give --model to replace this one.
# Ollama has no metrics and reports no cached tokens, so no client here looks for them.
format: llmkit-suite/1
name: ollama
engine: ollama
model: qwen3:8b
env:
  OLLAMA_CONTEXT_LENGTH: ${context}
  OLLAMA_NUM_PARALLEL: 2
  OLLAMA_NO_CLOUD: 1
  # As it starts, Ollama would delete the unfinished downloads of another Ollama that shares its folder.
  OLLAMA_NOPRUNE: 1

vars:
  # For each request.
  context: 4096

probes:
  determinism: { rounds: 2, max-tokens: 24, batch-size: 2 }
  greedy: { max-tokens: 24 }
  answers: { max-tokens: 24 }

loads:
  bench-random-c1: { random-input-len: 128, random-output-len: 32, max-concurrency: 1, num-prompts: 4 }
  bench-random-c2: { random-input-len: 128, random-output-len: 32, max-concurrency: 2, num-prompts: 8 }

experiments:
  # Ollama states a model's context only once a request has loaded it, so server-info comes second.
  - name: default
    clients:
      [generate, server-info, answers, greedy, structured, determinism, bench-random-c1, bench-random-c2]

  - name: q8-cache
    env: { OLLAMA_FLASH_ATTENTION: 1, OLLAMA_KV_CACHE_TYPE: q8_0 }
    clients: [answers, greedy]

# Ollama ignores ignore_eos, so a reply's length depends on its words, which rounding in a batch can change.
facts:
  - { client: bench-random-c2, fact: Total generated tokens, ignore: true }
