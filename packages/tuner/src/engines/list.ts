// The engines that can be tuned.
import type { ServerOptionName } from "../server-options.js";
import type { Adapter } from "./adapter.js";
import { ktransformers } from "./ktransformers.js";
import { llamaServer } from "./llama-server.js";
import { vllm } from "./vllm.js";

const list = [ktransformers, llamaServer, vllm];

export const tunerEngines = list.map(({ engine }) => engine);
export type TunerEngine = (typeof tunerEngines)[number];

export const adapters: readonly Adapter<TunerEngine>[] = list;

export function adapterOf(engine: string): Adapter<TunerEngine> {
  const adapter = adapters.find((each) => each.engine === engine);
  if (!adapter) throw new RangeError(`the tuner has no adapter for ${engine}`);
  return adapter;
}

/** The adapters of the engines that an option applies to. */
export function adaptersTaking(name: ServerOptionName): Adapter<TunerEngine>[] {
  return adapters.filter(
    ({ programOption, flags, otherOptions }) =>
      name === programOption || name in flags || otherOptions.includes(name),
  );
}
