import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";

export interface Finished {
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

export interface Running {
  child: ChildProcess;
  finished: Promise<Finished>;
  /** Resolves once stderr so far matches. */
  waitFor(pattern: RegExp): Promise<RegExpExecArray>;
}

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
}

/** Starts a program as a user's shell would: without the settings that pnpm gave this test run. */
export function start(command: string, args: string[], options: RunOptions = {}): Running {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(npm_|pnpm_|INIT_CWD|NODE_PATH)/.test(name),
  );
  const child = spawn(command, args, {
    cwd: options.cwd,
    env: {
      ...Object.fromEntries(inherited),
      npm_config_registry: process.env.npm_config_registry,
      ...options.env,
    },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const finished = once(child, "close").then(([exitCode]) => ({ exitCode, ...output }));
  return {
    child,
    finished,
    async waitFor(pattern) {
      let ended = false;
      while (true) {
        const match = pattern.exec(output.stderr);
        if (match) return match;
        if (ended) throw new Error(`${command} ended without printing ${pattern}:\n${output.stderr}`);
        ended = await Promise.race([once(child.stderr, "data").then(() => false), finished.then(() => true)]);
      }
    },
  };
}

/** Returns stdout, and throws unless the program succeeds. */
export async function succeed(command: string, args: string[], options?: RunOptions): Promise<string> {
  const { exitCode, stdout, stderr } = await start(command, args, options).finished;
  if (exitCode !== 0) {
    throw new Error(`${command} ${args.join(" ")} exited with ${exitCode}:\n${stdout}\n${stderr}`);
  }
  return stdout;
}
