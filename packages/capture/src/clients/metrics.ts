import type { Kind } from "./kind.js";
import { readOutput } from "./parse.js";

// A part of a name may have been masked.
const SAMPLE = /^[ \t]*([A-Za-z_:][\w:*]*|\*{3}[\w:*]+)(?:\{.*\})?[ \t]+(?:[-+]?[\d.]|[-+]?Inf|NaN)/gm;
// These belong to a Prometheus client library, not to the engine.
const RUNTIME = /^(python|process|go|nodejs)_/;

/** The names that dashboards and alerts depend on. */
export const metrics: Kind = {
  async run(session) {
    session.print((await session.setup.client.get("/metrics", session.setup.signal)).trimEnd());
  },

  async read(path) {
    const names = new Set(Array.from((await readOutput(path)).matchAll(SAMPLE), ([, name]) => name));
    if (names.size === 0) throw new Error("it has no Prometheus sample");
    const own = [...names].filter((name) => !RUNTIME.test(name)).sort();
    return { facts: own.map((name) => [`metric ${name}`, { value: "present", mayGrow: true }]) };
  },

  names: () => ({ facts: ["metric *"], timings: [] }),
};
