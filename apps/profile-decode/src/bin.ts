#!/usr/bin/env node
import { createRequire } from "node:module";
import { runApp } from "@llmkit/cli-kit";
import { plan, sweep } from "./commands.js";

await runApp(sweep, createRequire(import.meta.url)("../package.json").version, { subcommands: [plan] });
