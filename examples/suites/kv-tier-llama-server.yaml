# Does llama-server's cache in host memory give prompts back intact?
#   capture-experiments --suite kv-tier-llama-server.yaml --model model.gguf
format: llmkit-suite/1
engine: llama-server
flags: --ctx-size 8192 --parallel 2 --cache-ram ${cache-mib}
vars: { cache-mib: 8192 }
experiments:
  - name: default
    clients: [kv-restore]
