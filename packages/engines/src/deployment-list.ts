// The engines whose deployments can be estimated and sized.
import type { EngineDeployment } from "./deployment.js";
import { sglangDeployment } from "./engines/sglang-deployment.js";
import { trtllmDeployment } from "./engines/trtllm-deployment.js";
import { vllmDeployment } from "./engines/vllm-deployment.js";

export type SizedEngineName = "vllm" | "sglang" | "trtllm";

export const engineDeployments: Readonly<Record<SizedEngineName, EngineDeployment<SizedEngineName>>> = {
  vllm: vllmDeployment,
  sglang: sglangDeployment,
  trtllm: trtllmDeployment,
};

/** The first is the default. */
export const sizedEngineNames = Object.keys(engineDeployments) as readonly SizedEngineName[];
