# The ten experiments of the sglang-101 capture kit, for one NVIDIA GPU.
format: llmkit-suite/1
name: sglang
engine: sglang
model: ${model}
port: 30000
flags: --enable-cache-report --enable-metrics --mem-fraction-static ${fraction}

profile-variable: SGLANG_KIT_PROFILE
profiles:
  gb10:
    model: Qwen/Qwen3-30B-A3B-Instruct-2507
    fp8-model: Qwen/Qwen3-30B-A3B-Instruct-2507-FP8
    draft-model: lmsys/SGLang-EAGLE3-Qwen3-30B-A3B-Instruct-2507-SpecForge-Nex
    fraction: 0.7
    gpu-gib: 100
    # This draft model's context is shorter than its target's.
    without-override: start-failure
  l4:
    model: Qwen/Qwen3-8B
    fp8-model: Qwen/Qwen3-8B-FP8
    draft-model: Tengyunw/qwen3_8b_eagle3
    fraction: 0.85
    gpu-gib: 20
    without-override: serves

requires:
  gpu-memory-gib: ${gpu-gib}
prefetch:
  - ${model}
  - ${fp8-model}
  - ${draft-model}

loads:
  bench-random-c1: { random-input-len: 512, random-output-len: 128, max-concurrency: 1, num-prompts: 16 }
  bench-random-c8: { random-input-len: 512, random-output-len: 128, max-concurrency: 8, num-prompts: 64 }
  bench-random-c32: { random-input-len: 512, random-output-len: 128, max-concurrency: 32, num-prompts: 128 }
  bench-random-c64: { random-input-len: 512, random-output-len: 128, max-concurrency: 64, num-prompts: 256 }
  bench-long-output-c16:
    { random-input-len: 256, random-output-len: 512, max-concurrency: 16, num-prompts: 32 }
  bench-shared-prefix:
    dataset-name: generated-shared-prefix
    gsp-num-groups: 4
    gsp-prompts-per-group: 16
    gsp-system-prompt-len: 2048
    gsp-question-len: 128
    gsp-output-len: 64
    max-concurrency: 8

experiments:
  - name: default
    clients:
      - generate
      - cache-experiment
      - bench-random-c1
      - bench-random-c8
      - bench-random-c32
      - bench-random-c64
      - bench-shared-prefix
      - structured
      - determinism
      - metrics

  - name: no-cuda-graph
    flags: --cuda-graph-backend-decode disabled --cuda-graph-backend-prefill disabled
    clients: [bench-random-c1, bench-random-c8]

  - name: no-radix-cache
    flags: --disable-radix-cache
    clients: [bench-shared-prefix, metrics]

  - name: no-overlap
    flags: --disable-overlap-schedule
    clients: [bench-random-c8]

  - name: small-pool
    flags: --max-total-tokens 4096
    clients: [bench-long-output-c16, metrics]

  - name: fp8
    model: ${fp8-model}
    flags: --kv-cache-dtype fp8_e4m3
    clients: [generate, bench-random-c1, bench-random-c8, bench-random-c32]

  - name: eagle3
    flags: &eagle3
      - --speculative-algorithm EAGLE3
      - --speculative-draft-model-path ${draft-model}
      - --speculative-num-steps 3
      - --speculative-eagle-topk 1
      - --speculative-num-draft-tokens 4
    env:
      SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN: 1
    clients: [generate, bench-random-c1, bench-random-c8, bench-random-c32, metrics]

  - name: eagle3-no-env
    flags: *eagle3
    expect: ${without-override}
    start-error: SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN

  - name: idle-probe
    clients: [ttft-idle]

  - name: deterministic
    flags: --enable-deterministic-inference
    clients: [determinism, bench-random-c8]
