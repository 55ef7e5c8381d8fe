#!/usr/bin/env node
// pnpm links commands before anything is built, so the linked file cannot be one in dist/.
import "./dist/bin.js";
