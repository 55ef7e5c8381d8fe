#!/usr/bin/env node
import { createRequire } from "node:module";
import { runApp } from "@llmkit/cli-kit";
import { run, subcommands } from "./commands.js";

await runApp(run, createRequire(import.meta.url)("../package.json").version, { passesOn: true, subcommands });
