import { chmodSync } from "node:fs";
import { expect, onTestFinished, vi } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { tuneExperts } from "../src/index.js";
import { fakeIn } from "./fake.js";

/** The fake engine in a folder of its own. However a run ends, it must leave no process. */
export function rig(engine?, script = {}) {
  const fake = fakeIn(scratchFolder(), engine);
  fake.script(script);
  const tune = async (more) => {
    const result = await tuneExperts({ ...fake.options, ...more });
    expect(fake.survivors()).toEqual([]);
    const outcomes = result.tuning.trials.map(({ value, outcome }) => `${value} ${outcome}`);
    return { ...result, ...result.tuning, outcomes, codes: result.warnings.map(({ code }) => code) };
  };
  return { ...fake, tune };
}

/** Puts an nvidia-smi with GPUs of 12 GiB on PATH. */
export function fakeSmi({ names = ["Fake GPU"], totalMib = 12_288, usedMib = 10, freeMib = 500 } = {}) {
  const rows = (rowOf) => names.map(rowOf).join("\n");
  const script = `#!/bin/sh
case $1 in
  *driver*) echo "${rows((name, index) => `${index}, 580.1, ${totalMib}, ${name}`)}";;
  -L) echo "${rows((name, index) => `GPU ${index}: ${name} (UUID: GPU-${index}abc)`)}";;
  *index,memory.used) echo "0, ${usedMib}";;
  *index,memory.free) echo "0, ${freeMib}";;
esac`;
  const folder = scratchFolder({ "nvidia-smi": script });
  chmodSync(`${folder}/nvidia-smi`, 0o755);
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  onTestFinished(() => vi.unstubAllEnvs());
}
