#!/usr/bin/env node
import { createRequire } from "node:module";
import { runApp } from "@llmkit/cli-kit";
import { commands } from "./index.js";

const { version } = createRequire(import.meta.url)("../package.json");
await runApp({ command: "llmkit", handler: () => undefined }, version, { subcommands: commands });
