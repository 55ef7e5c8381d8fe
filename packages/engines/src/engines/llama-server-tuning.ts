import { type EngineTuning, negateAmong, threadCounts } from "../tuning.js";

export const llamaServerTuning: EngineTuning = {
  flags: [
    { spellings: ["--threads", "-t"], offers: threadCounts },
    { spellings: ["--threads-batch", "-tb"] },
    // llama-server cuts the physical batch down to the logical one, so none of its values is above the lowest here.
    { spellings: ["--batch-size", "-b"], raises: "prefill", offers: () => [1024, 2048, 4096] },
    { spellings: ["--ubatch-size", "-ub"], raises: "prefill", offers: () => [256, 512, 1024] },
    // The slots divide the context between them, so this flag changes more than speed and offers no values.
    { spellings: ["--parallel", "-np"], raises: "running" },
    { spellings: ["--ctx-size", "-c"], raises: "kv" },
    { spellings: ["--gpu-layers", "--n-gpu-layers", "-ngl"] },
    { spellings: ["--n-cpu-moe", "-ncmoe"], mayFreeMemory: true },
    { spellings: ["--fit-target", "-fitt"], mayFreeMemory: true },
    { spellings: ["--flash-attn", "-fa"], takesOnOff: true },
    { spellings: ["--fit", "-fit"], takesOnOff: true },
    { spellings: ["--reasoning", "-rea"], takesOnOff: true },
    { spellings: ["--cont-batching", "-cb"] },
    { spellings: ["--no-cont-batching", "-nocb"] },
    { spellings: ["--kv-offload", "-kvo"] },
    { spellings: ["--no-kv-offload", "-nkvo"] },
    { spellings: ["--kv-unified", "-kvu"] },
    { spellings: ["--direct-io", "-dio"] },
  ],
  negate: negateAmong([
    "--cache-idle-slots",
    "--cache-prompt",
    "--cont-batching",
    "--context-shift",
    "--direct-io",
    "--jinja",
    "--kv-offload",
    "--kv-unified",
    "--mmap",
    "--mmproj-offload",
    "--op-offload",
    "--perf",
    "--repack",
    "--slots",
    "--warmup",
  ]),
};
