#!/usr/bin/env node
import { createRequire } from "node:module";
import { type Command, runApp } from "@llmkit/cli-kit";
import { rootCommand } from "./root.js";

// A tool that is named starts sooner without the others' flags.
const tools = new Map<string | undefined, () => Promise<{ command: Command }>>([
  ["bench-expert", () => import("@llmkit/bench-expert")],
  ["bench-storage", () => import("@llmkit/bench-storage")],
  ["bench-serving", () => import("@llmkit/bench-serving")],
  ["capture-experiments", () => import("@llmkit/capture-experiments")],
  ["tune-experts", () => import("@llmkit/tune-experts")],
  ["profile-decode", () => import("@llmkit/profile-decode")],
]);

const { version } = createRequire(import.meta.url)("../package.json");
const name = process.argv.slice(2).find((arg) => arg !== "--");
const tool = await tools.get(name)?.();
const command = tool ? rootCommand([tool.command]) : (await import("./commands.js")).command;
await runApp(command, version);
