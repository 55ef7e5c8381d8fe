// Draws the servers, loads and spaces of the seeded study of tune-serving.
//
// The running limit and the KV pool are the simulator's own. The other flags scale its costs: threads have a best
// count, a larger batch speeds prefill and takes memory, a backend trades prefill against decode, and some do nothing.
import { streamKey, uniformAt } from "@llmkit/core";
import { type Dimension, Space } from "../src/serving/space/space.js";
import { type LoadReading, SHORT_LOAD_SHARE } from "../src/serving/trial/measure.js";
import { serve, type VirtualLoad, type VirtualServer } from "./virtual-server.js";

/** Each gives the sizes of a space's axes. They run from 24 to 200 sets, about evenly on a logarithmic scale. */
export const SHAPES = [
  [4, 3, 2],
  [4, 4, 2],
  [5, 4, 2],
  [4, 3, 2, 2],
  [5, 4, 3],
  [6, 4, 3],
  [4, 4, 3, 2],
  [5, 4, 3, 2],
  [6, 5, 5],
  [6, 5, 3, 2],
  [5, 5, 4, 2],
];

interface Setting extends VirtualServer {
  /** In tokens of the KV pool. */
  workingMemory: number;
}

interface Knob extends Dimension {
  apply(setting: Setting, index: number): void;
}

export interface Scenario {
  space: Space;
  limits: { ttftMs: number; tpotMs: number };
  /** Null is the defaults. Undefined means that the server runs out of memory. */
  read(set: number | null, length: "short" | "full"): LoadReading | undefined;
}

/** Draws a number between two others, evenly on a logarithmic scale. */
type Draw = (low: number, high: number) => number;

const indexes = (size: number): number[] => Array.from({ length: size }, (_, index) => index);

/** Values that rise by a fixed factor from `low` to `high`. */
function ladder(size: number, low: number, high: number): number[] {
  return indexes(size).map((index) => Math.round(low * (high / low) ** (index / (size - 1))));
}

function runningKnob(size: number, draw: Draw, inFlight: number): Knob {
  const numbers = ladder(size, inFlight / draw(3, 8), inFlight * draw(1, 4));
  const apply: Knob["apply"] = (setting, index) => {
    setting.maxRunning = numbers[index];
  };
  return { size, numbers, raises: "running", apply };
}

function poolKnob(size: number, draw: Draw, neededTokens: number): Knob {
  const numbers = ladder(size, neededTokens / draw(2, 4), neededTokens * draw(1, 3));
  const apply: Knob["apply"] = (setting, index) => {
    setting.kvTokens = numbers[index];
  };
  return { size, numbers, raises: "kv", apply };
}

function threadsKnob(size: number, draw: Draw): Knob {
  const numbers = ladder(size, 4, 32);
  const bestThreads = draw(4, 32);
  const penalty = draw(0.03, 0.3);
  const apply: Knob["apply"] = (setting, index) => {
    const factor = 1 + penalty * Math.log(numbers[index] / bestThreads) ** 2;
    setting.decodeBaseMs *= factor;
    setting.decodeMsPerSequence *= factor;
    setting.prefillMsPerToken *= Math.sqrt(factor);
  };
  return { size, numbers, apply };
}

function batchKnob(size: number, draw: Draw, neededTokens: number): Knob {
  const numbers = ladder(size, 256, 8192);
  const halfSpeedBatch = draw(30, 500);
  const apply: Knob["apply"] = (setting, index) => {
    setting.prefillMsPerToken *= 1 + halfSpeedBatch / numbers[index];
    setting.workingMemory += (neededTokens * numbers[index]) / 8192;
  };
  return { size, numbers, raises: "prefill", apply };
}

function backendKnob(size: number, draw: Draw): Knob {
  const factors = indexes(size).map(() => ({ prefill: draw(0.85, 1.2), decode: draw(0.85, 1.2) }));
  const apply: Knob["apply"] = (setting, index) => {
    setting.prefillMsPerToken *= factors[index].prefill;
    setting.decodeBaseMs *= factors[index].decode;
  };
  return { size, apply };
}

function idleKnob(size: number): Knob {
  return { size, numbers: indexes(size).map((index) => index + 1), apply: () => undefined };
}

/** With `isNull`, no flag has any effect. */
export function drawScenario(seed: number, isNull = false): Scenario {
  let draws = 0;
  const uniform = (): number => uniformAt(streamKey(seed), draws++);
  const draw: Draw = (low, high) => low * (high / low) ** uniform();

  const inFlight = Math.round(draw(16, 64));
  const lengths = { inputTokens: Math.round(draw(200, 2000)), outputTokens: Math.round(draw(40, 120)) };
  const neededTokens = 0.8 * inFlight * (lengths.inputTokens + lengths.outputTokens);
  const base: Setting = {
    prefillMsPerToken: draw(0.01, 0.05),
    decodeBaseMs: draw(5, 20),
    decodeMsPerSequence: draw(0.05, 0.3),
    decodeMsPerKvToken: 0.00002,
    maxRunning: 4 * inFlight,
    kvTokens: Math.round(1.5 * neededTokens),
    workingMemory: 0,
  };
  const memory = neededTokens * draw(2, 4);
  const load = drawLoad(
    base,
    { seed, requests: 10 * inFlight, ...lengths, concurrency: inFlight },
    draw,
    uniform() < 0.3,
  );

  const makers = [
    (size: number) => runningKnob(size, draw, inFlight),
    (size: number) => poolKnob(size, draw, neededTokens),
    (size: number) => threadsKnob(size, draw),
    (size: number) => batchKnob(size, draw, neededTokens),
    (size: number) => backendKnob(size, draw),
    idleKnob,
  ];
  const shuffled = makers.map((make) => ({ make, order: uniform() })).sort((a, b) => a.order - b.order);
  const knobs = SHAPES[seed % SHAPES.length].map((size, axis) => shuffled[axis].make(size));
  const space = new Space(knobs);

  function settingOf(set: number): Setting {
    const setting = { ...base };
    if (isNull) return setting;
    for (const [axis, knob] of knobs.entries()) knob.apply(setting, space.positions[set][axis]);
    return setting;
  }
  const fits = (set: number): boolean => settingOf(set).kvTokens + settingOf(set).workingMemory <= memory;
  // The defaults are any set that fits, so they are sometimes poor and sometimes the best already.
  const fitting = indexes(space.size).filter(fits);
  const defaults = fitting[Math.floor(uniform() * fitting.length)];

  const readings = new Map<string, LoadReading>();
  return {
    space,
    limits: load,
    read(set, length) {
      if (!fits(set ?? defaults)) return undefined;
      const setting = settingOf(set ?? defaults);
      const key = JSON.stringify([setting, length]);
      const requests = length === "short" ? Math.ceil(SHORT_LOAD_SHARE * load.requests) : load.requests;
      const reading = readings.get(key) ?? serve(setting, { ...load, requests });
      readings.set(key, reading);
      return reading;
    },
  };
}

/** The limits lie between a little below the tails of an unthrottled server and well above them. */
function drawLoad(
  base: Setting,
  closed: Omit<VirtualLoad, "ttftMs" | "tpotMs">,
  draw: Draw,
  isOpen: boolean,
): VirtualLoad {
  const unlimited = { ...closed, ttftMs: Infinity, tpotMs: Infinity };
  const requestRate = serve(base, unlimited).score * draw(0.7, 1);
  const load = isOpen ? { ...unlimited, concurrency: undefined, requestRate } : unlimited;
  const { ttftP99Ms = 0, tpotP99Ms = 0 } = serve(base, load).figures;
  return { ...load, ttftMs: ttftP99Ms * draw(0.7, 5), tpotMs: tpotP99Ms * draw(0.95, 2) };
}
