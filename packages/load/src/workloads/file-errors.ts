// @llmkit/traces reads the workloads' files. Its errors leave this package as LoadErrors, like all others.
import { TraceError } from "@llmkit/traces";
import { LoadError } from "../error.js";

export function throwAsLoadError(error: unknown): never {
  if (!(error instanceof TraceError)) throw error;
  throw LoadError.wrap(error.code === "bad-file" ? "bad-dataset" : error.code, error);
}

export async function* withLoadErrors<Item>(items: AsyncIterable<Item>): AsyncGenerator<Item> {
  try {
    yield* items;
  } catch (error) {
    throwAsLoadError(error);
  }
}
