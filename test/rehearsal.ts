// A scratch copy of the workspace and a registry on loopback. Tests publish through this file only.
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, relative } from "node:path";
import { setTimeout } from "node:timers/promises";
import { members, workspaceRoot } from "../scripts/workspace.js";
import { verdaccio } from "./peers.js";
import { snapshotInto } from "./repository.js";
import { type Finished, type Running, start, succeed } from "./run.js";

export interface Rehearsal {
  /** The copy, installed and built. */
  root: string;
  registry: string;
  /** Runs a command in the copy, where it can publish to `registry` and nowhere else. */
  exec(...args: string[]): Promise<Finished>;
  /** Records a change to these packages, and applies it together with any that were waiting. */
  version(names: string[]): Promise<void>;
  /** The versions of each package that the registry has. */
  published(): Promise<Record<string, string[]>>;
  /** Runs `pnpm add` in another project, with our scope on `registry`. */
  add(cwd: string, ...packages: string[]): Promise<void>;
  stop(): Promise<void>;
}

export async function startRehearsal(): Promise<Rehearsal> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "llmkit-rehearsal-")));
  const root = join(folder, "llmkit");
  const deadEnd = createServer((socket) => socket.destroy());
  const proxy = `http://${await listen(deadEnd)}`;
  const address = await freeAddress();
  const registry = `http://${address}/`;
  const server = startVerdaccio(folder, address);

  async function stop(): Promise<void> {
    deadEnd.close();
    server.child.kill("SIGKILL");
    await server.finished.finally(() => rmSync(folder, { recursive: true, force: true }));
  }

  // No variable or settings file is inherited, so the only token is this registry's. Other hosts lie behind a
  // proxy that hangs up.
  writeFileSync(join(folder, "npmrc"), `@llmkit:registry=${registry}\n//${address}/:_authToken=rehearsal\n`);
  const isolatedEnv = (): string[] =>
    Object.entries({
      PATH: join(root, "node_modules/.bin") + delimiter + process.env.PATH,
      HOME: process.env.HOME,
      XDG_CONFIG_HOME: folder,
      npm_config_userconfig: join(folder, "npmrc"),
      npm_config_globalconfig: join(folder, "no-npmrc"),
      npm_config_cache: join(folder, "cache"),
      npm_config_registry: registry,
      npm_config_proxy: proxy,
      npm_config_https_proxy: proxy,
      npm_config_noproxy: "127.0.0.1",
      npm_config_update_notifier: "false",
    }).map(([name, value]) => `${name}=${value}`);

  async function exec(...args: string[]): Promise<Finished> {
    for (const { folder: own, manifest } of members(root)) {
      if (/registry/.test(JSON.stringify(manifest.publishConfig ?? {})) || existsSync(join(own, ".npmrc"))) {
        throw new Error(`${manifest.name} may name a registry of its own, so it cannot be rehearsed`);
      }
    }
    return start("env", ["-i", ...isolatedEnv(), ...args], { cwd: root }).finished;
  }

  try {
    await copyWorkspace(root);
    await waitUntilAnswering(registry, server);
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    root,
    registry,
    exec,
    stop,
    async version(names) {
      const bumps = names.map((name) => `"${name}": patch\n`).join("");
      writeFileSync(join(root, ".changeset/rehearsal.md"), `---\n${bumps}---\n\nRehearse a release.\n`);
      const { exitCode, stdout, stderr } = await exec("changeset", "version");
      if (exitCode !== 0) throw new Error(`changeset version failed:\n${stdout}${stderr}`);
    },
    async published() {
      const found: Record<string, string[]> = {};
      for (const { manifest } of members(root)) {
        const { versions } = await (await fetch(registry + manifest.name)).json();
        if (versions) found[manifest.name] = Object.keys(versions);
      }
      return found;
    },
    async add(cwd, ...packages) {
      writeFileSync(join(cwd, ".npmrc"), `@llmkit:registry=${registry}\n`);
      await succeed("pnpm", ["add", "--save-exact", ...packages], { cwd });
    },
  };
}

async function copyWorkspace(root: string): Promise<void> {
  await snapshotInto(root);
  rmSync(join(root, ".npmrc"), { force: true });
  for (const built of members().flatMap(({ folder }) => [join(folder, "dist"), join(folder, "prebuilds")])) {
    if (existsSync(built)) cpSync(built, join(root, relative(workspaceRoot, built)), { recursive: true });
  }
  await succeed("pnpm", ["install", "--frozen-lockfile", "--ignore-scripts"], { cwd: root });
}

/** The registry has no uplink, so it passes no request on to another. */
function startVerdaccio(folder: string, address: string): Running {
  const config = {
    storage: join(folder, "storage"),
    listen: address,
    max_body_size: "100mb",
    web: { enable: false },
    packages: { "@llmkit/*": { access: "$all", publish: "$all" } },
    log: { type: "stdout", format: "json", level: "warn" },
  };
  mkdirSync(config.storage);
  writeFileSync(join(folder, "verdaccio.yaml"), JSON.stringify(config));
  return start(verdaccio, ["--config", join(folder, "verdaccio.yaml")], { cwd: folder });
}

async function waitUntilAnswering(registry: string, { child, finished }: Running): Promise<void> {
  const answers = (): Promise<boolean> =>
    fetch(`${registry}-/ping`).then(
      ({ ok }) => ok,
      () => false,
    );
  while (!(await answers())) {
    if (child.exitCode !== null) throw new Error(`verdaccio ended: ${JSON.stringify(await finished)}`);
    await setTimeout(100);
  }
}

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function freeAddress(): Promise<string> {
  const server = createServer();
  const address = await listen(server);
  await once(server.close(), "close");
  return address;
}
