import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { llamaServer, moeModel, vulkanDriver } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { tuneExperts } from "../src/index.js";

export function tuneLlama(options) {
  return tuneExperts({
    engine: "llama-server",
    program: llamaServer,
    model: moeModel,
    workDir: scratchFolder(),
    cpuThreads: 1,
    maxTotalTokens: 512,
    chunkedPrefillSize: 32,
    maxRunningRequests: 2,
    ...options,
  });
}

/** The environment in which llama-server has a software Vulkan device with this much memory. */
export function vulkanWith(mib) {
  const library = join(scratchFolder(), "limit.so");
  const source = fileURLToPath(new URL("vulkan_limit.cc", import.meta.url));
  execFileSync("c++", ["-std=c++17", "-shared", "-fPIC", "-o", library, source, "-ldl"]);
  return {
    VK_DRIVER_FILES: vulkanDriver,
    GGML_VK_VISIBLE_DEVICES: "0",
    LD_PRELOAD: library,
    VULKAN_LIMIT_MIB: `${mib}`,
  };
}
