# Record it:  capture-experiments --suite THIS_FILE
# Check it:   capture-experiments --suite THIS_FILE --check
# Add --simulate to try either without a server. The schema is @llmkit/capture/schema.json.
format: llmkit-suite/1
engine: ENGINE
# Paths start at this file's folder.
model: MODEL
flags: FLAGS

probes:
  cache-experiment: { rounds: 3, rules: 40 }
  determinism: { rounds: 3, max-tokens: 32, batch-size: 4 }

# The keys are bench-serving's flags.
loads:
  bench-random-c2: { random-input-len: 256, random-output-len: 64, max-concurrency: 2, num-prompts: 16 }

# Each experiment starts a server of its own, and can add flags, env or another model.
experiments:
  - name: default
    clients:
      [
        generate,
        server-info,
        answers,
        greedy,
        structured,
        cache-experiment,
        determinism,
        bench-random-c2,
        metrics,
      ]

# Every fact must equal the baseline's, unless a rule says otherwise.
facts:
  - { client: "bench-*", fact: Total input tokens, tolerance: 1% }
  # - {client: answers, fact: correct, min: 8}

# Timings are shown, and fail a check only past a limit.
# timings:
#   - {client: "bench-*", timing: ttft_p50_ms, tolerance: 25%}
