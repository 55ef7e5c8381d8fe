import type { Kind } from "./kind.js";
import { readOutput } from "./parse.js";

/** The server's command, after its extra environment. */
export const command: Kind = {
  async read(path) {
    // Which port was free says nothing about the server.
    const value = (await readOutput(path)).trim().replace(/(?<= --port[ =])\S+/, "PORT");
    return { facts: [["command", { value, form: "command" }]] };
  },

  names: () => ({ facts: ["command"], timings: [] }),
};
