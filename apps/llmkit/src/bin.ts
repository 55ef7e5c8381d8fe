#!/usr/bin/env node
import { createRequire } from "node:module";
import { runApp } from "@llmkit/cli-kit";
import { passingOn, root, subcommands } from "./commands.js";

const { version } = createRequire(import.meta.url)("../package.json");
const passesOn = passingOn.some(
  ({ command }) => command === process.argv.slice(2).find((arg) => arg !== "--"),
);
await runApp(root, version, { passesOn, subcommands });
