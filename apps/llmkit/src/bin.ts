#!/usr/bin/env node
import { createRequire } from "node:module";
import { type Command, runApp } from "@llmkit/cli-kit";
import { rootCommand } from "./root.js";

// A command that is named starts sooner without the others' flags.
const loaders = new Map<string | undefined, () => Promise<Command>>([
  ["bench-expert", async () => (await import("@llmkit/bench-expert")).command],
  ["bench-storage", async () => (await import("@llmkit/bench-storage")).command],
  ["bench-serving", async () => (await import("@llmkit/bench-serving")).command],
  ["capture-experiments", async () => (await import("@llmkit/capture-experiments")).command],
  ["tune-experts", async () => (await import("@llmkit/tune-experts")).command],
  ["profile-decode", async () => (await import("@llmkit/profile-decode")).command],
  ["compare", async () => (await import("./compare/command.js")).compareCommand],
  ["ab", async () => (await import("./ab/command.js")).abCommand],
  ["report", async () => (await import("./report/command.js")).reportCommand],
  ["merge", async () => (await import("./merge/command.js")).mergeCommand],
  ["doctor", async () => (await import("./doctor/command.js")).doctorCommand],
]);

const { version } = createRequire(import.meta.url)("../package.json");
const name = process.argv.slice(2).find((arg) => arg !== "--");
const named = await loaders.get(name)?.();
const command = named ? rootCommand([named]) : (await import("./commands.js")).command;
await runApp(command, version);
