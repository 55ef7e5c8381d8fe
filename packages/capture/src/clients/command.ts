// The server's command line, with its extra environment variables in front.
import type { Fact, FileKind } from "./kind.js";
import { readOutput } from "./parse.js";

export const command: FileKind = {
  async read(path) {
    // Which port was free says nothing about the server.
    const value = (await readOutput(path)).trim().replace(/(?<= --port[ =])\S+/, "PORT");
    return { facts: new Map<string, Fact>([["command", { value, form: "command" }]]) };
  },

  names: () => ({ facts: ["command"], timings: [] }),
};
