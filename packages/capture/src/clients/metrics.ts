// Records the names of the server's Prometheus metrics, which dashboards and alerts depend on.
import { parsePrometheus } from "@llmkit/engines";
import type { Fact, FileKind } from "./kind.js";
import { readOutput } from "./parse.js";

/** These belong to a Prometheus client library, and not to the engine. */
const RUNTIME_METRIC = /^(python|process|go|nodejs)_/;

export const metrics: FileKind = {
  async run(session) {
    const { client, signal } = session.setup;
    session.print((await client.get("/metrics", signal)).trimEnd());
  },

  async read(path) {
    const names = new Set(parsePrometheus(await readOutput(path)).map(({ name }) => name));
    if (names.size === 0) throw new Error("it has no Prometheus sample");
    const facts = new Map<string, Fact>();
    for (const name of [...names].sort()) {
      if (!RUNTIME_METRIC.test(name)) facts.set(`metric ${name}`, { value: "present", mayGrow: true });
    }
    return { facts };
  },

  names: () => ({ facts: ["metric *"], timings: [] }),
};
