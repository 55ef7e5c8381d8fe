#!/usr/bin/env node
import { createRequire } from "node:module";
import { runApp } from "@llmkit/cli-kit";
import { command } from "./index.js";

await runApp(command, createRequire(import.meta.url)("../package.json").version);
