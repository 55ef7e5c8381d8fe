// The parent of a server or a benchmark, a process of its own. The kernel closes its channel however the launcher
// ends, even by SIGKILL, and it then ends its child. It starts that child itself, so there is no unguarded moment.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { closeSync, openSync } from "node:fs";
import { codeOf } from "@llmkit/core";
import { LOG_FD, type StartRequest, type SupervisorReport } from "./messages.js";
import { readProcess } from "./table.js";
import { ProcessTree } from "./tree.js";

/** Nobody is left to wait for a clean shutdown, but a wrapper such as `docker run` needs a moment to pass SIGTERM on. */
const ORPHAN_GRACE_MS = 1000;
const KILL_LIMIT_MS = 60_000;

let tree: ProcessTree | undefined;

function report(message: SupervisorReport): void {
  // The callback takes the error if the launcher has just gone.
  process.send?.(message, () => {});
}

function start({ argv: [program, ...args], env, cwd, outputFiles }: StartRequest): void {
  if (!process.connected) return;
  // The id is in the name, so that a launcher under this one adds its marker and keeps ours.
  const marker = `LLMKIT_LAUNCH_${randomBytes(8).toString("hex")}`;
  const refuse = (error: unknown): void => report({ type: "not-started", code: codeOf(error) });
  try {
    const outputs = outputFiles?.map((file) => openSync(file, "w")) ?? [LOG_FD, LOG_FD];
    const startMs = performance.now();
    const server = spawn(program, args, {
      cwd,
      env: { ...env, [marker]: "1" },
      detached: true,
      stdio: ["ignore", ...outputs],
    });
    server.on("error", refuse);
    server.on("exit", (exitCode, signal) => {
      const seconds = (performance.now() - startMs) / 1000;
      report({ type: "exited", exit: { exitCode, signal }, seconds });
    });
    if (server.pid === undefined) return;
    const root = { pid: server.pid, startedAt: readProcess(server.pid)?.startedAt ?? 0, marker };
    tree = new ProcessTree(root);
    report({ type: "started", root });
  } catch (error) {
    refuse(error);
  } finally {
    closeSync(LOG_FD);
  }
}

function end(): void {
  tree?.end(ORPHAN_GRACE_MS, KILL_LIMIT_MS);
  tree = undefined;
}

process.on("message", start).on("disconnect", end);
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) process.on(signal, end);
