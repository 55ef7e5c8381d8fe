// Usage: pnpm bench:peers [SUITE...]. Run nothing else on the machine meanwhile.
import { formatTable } from "@llmkit/cli-kit";
import { describeMachine, usableCpus } from "@llmkit/system";
import { checkBigLog } from "./capture/big-log.js";
import { checkOverhead } from "./capture/overhead.js";
import { checkRealModel } from "./capture/real-model.js";
import { compareDefaultRun } from "./expert/default-run.js";
import { compareEcho } from "./expert/echo.js";
import { compareForward } from "./expert/forward.js";
import { compareGpuForward, compareGpuLayer } from "./expert/gpu.js";
import { compareLayer } from "./expert/layer.js";
import { checkLayerMemory, checkMemory } from "./expert/memory.js";
import { compareQuantized } from "./expert/quantized.js";
import { compareQuantizedError } from "./expert/quantized-error.js";
import { gateAwk, gateBenchExpert, gateBenchServing, gateMd5 } from "./gate/real.js";
import { studyGate, studyServingGate } from "./gate/seeded.js";
import { checkHelp } from "./help.js";
import { type Comparison, median } from "./interleave.js";
import { checkEnginePlans } from "./profiler/engines.js";
import { checkH200 } from "./profiler/h200.js";
import { checkLlamaRate, checkPlans } from "./profiler/plans.js";
import { checkProfileSpeed } from "./profiler/speed.js";
import { checkSurface } from "./profiler/surface.js";
import { checkManyRanks } from "./scale/many-ranks.js";
import { checkManyResults } from "./scale/many-results.js";
import { checkAccuracy } from "./serving/accuracy.js";
import { checkAgreement } from "./serving/agreement.js";
import { compareCpu } from "./serving/cpu.js";
import { checkFootprint } from "./serving/footprint.js";
import { checkLargeTraces } from "./serving/large-traces.js";
import { measureUsageCost } from "./serving/usage-cost.js";
import { scoreEstimate } from "./sizing/accuracy.js";
import { checkKvCacheHits, checkKvCacheSpeed } from "./sizing/kv-cache.js";
import { checkReplays } from "./sizing/replay.js";
import { checkSearchSpeed } from "./sizing/speed.js";
import { checkStorageMemory } from "./storage/memory.js";
import { compareFilesWithFio, comparePreset } from "./storage/page-files.js";
import { compareStore, compareWithFio } from "./storage/speed.js";
import { countLaunches } from "./tuner/launches.js";
import { studyServingTuner } from "./tuner/serving-study.js";
import { checkStopping } from "./tuner/stopping.js";
import { findThrottle } from "./tuner/throttled.js";

type Suites = Record<string, () => Promise<Comparison[]>>;

const usualSuites: Suites = {
  "default-run": () => compareDefaultRun("cpu"),
  forward: compareForward,
  layer: compareLayer,
  quantized: compareQuantized,
  "quantized-error": compareQuantizedError,
  "layer-memory": checkLayerMemory,
  echo: compareEcho,
  memory: checkMemory,
  "serving-cpu": compareCpu,
  "serving-usage-cost": measureUsageCost,
  "serving-agreement": checkAgreement,
  "serving-accuracy": checkAccuracy,
  "serving-footprint": checkFootprint,
  "serving-traces": checkLargeTraces,
  "storage-fio": compareWithFio,
  "storage-files-fio": compareFilesWithFio,
  "storage-files-sglang": () => comparePreset("sglang-file", "sglang"),
  "storage-files-vllm": () => comparePreset("vllm", "vllm"),
  "storage-store": compareStore,
  "storage-memory": checkStorageMemory,
  "capture-overhead": checkOverhead,
  "capture-log": checkBigLog,
  "capture-model": checkRealModel,
  "tuner-launches": countLaunches,
  "tuner-stop": checkStopping,
  "tune-serving-study": studyServingTuner,
  "tune-serving-sglang": () => findThrottle("sglang"),
  "tune-serving-vllm": () => findThrottle("vllm"),
  "profile-surface": checkSurface,
  "profile-h200": checkH200,
  "profile-plan": checkPlans,
  "profile-llama": checkLlamaRate,
  "profile-engines": checkEnginePlans,
  "profile-speed": checkProfileSpeed,
  "estimate-accuracy": scoreEstimate,
  "size-replay": checkReplays,
  "size-speed": checkSearchSpeed,
  "kv-cache-speed": checkKvCacheSpeed,
  "kv-cache-sglang": checkKvCacheHits,
  "gate-seeded": studyGate,
  "gate-seeded-serving": studyServingGate,
  "gate-awk": gateAwk,
  "gate-md5": gateMd5,
  "gate-expert": gateBenchExpert,
  "gate-serving": gateBenchServing,
  help: checkHelp,
  merge: checkManyRanks,
  report: checkManyResults,
};

/** These run only when they are named. */
const gpuSuites: Suites = {
  "gpu-default-run": () => compareDefaultRun("cuda"),
  "gpu-forward": compareGpuForward,
  "gpu-layer": compareGpuLayer,
};

const suites: Suites = { ...usualSuites, ...gpuSuites };
const asked = process.argv.slice(2).filter((arg) => arg !== "--");
const unknown = asked.find((name) => !(name in suites));
if (unknown) {
  console.error(`error: no suite ${unknown}; there are ${Object.keys(suites).join(", ")}`);
  process.exit(2);
}

const { cpu, node } = await describeMachine();
console.log(
  `${cpu}, ${usableCpus()} threads, Node ${node}. Ratios: median (range) over rounds; higher is better.`,
);
for (const suite of asked.length > 0 ? asked : Object.keys(usualSuites)) {
  const rows = (await suites[suite]()).map(({ name, figures, ratios, target }) => {
    const met = target === undefined || median(ratios) >= target;
    if (!met) process.exitCode = 1;
    const range = `(${Math.min(...ratios).toFixed(2)}-${Math.max(...ratios).toFixed(2)})`;
    const cells = [name, figures, `${median(ratios).toFixed(2)} ${range}`];
    if (target === undefined) return [...cells, "none", ""];
    return [...cells, target.toFixed(2), met ? "met" : "MISSED"];
  });
  console.log(`\n${formatTable([suite, "measured", "ratio", "target", ""], rows, 2).join("\n")}`);
}
