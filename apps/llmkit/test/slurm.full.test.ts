// Runs the sbatch example on a Slurm of its own: two nodes on loopback. Needs root, munge, slurmctld and slurmd.
import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { start, succeed } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";
import { freePort } from "./cluster.js";
import { bin } from "./llmkit.js";

const example = fileURLToPath(new URL("../../../examples/cluster/qualify-nodes.sbatch", import.meta.url));
const patience = { timeout: 60_000, interval: 200 };

async function startSlurm(): Promise<NodeJS.ProcessEnv> {
  const home = scratchFolder({
    key: randomBytes(128),
    llmkit: `#!/bin/sh\nexec ${process.execPath} ${bin} "$@"\n`,
  });
  chmodSync(join(home, "key"), 0o600);
  chmodSync(join(home, "llmkit"), 0o755);
  const nodes = ["a", "b"];
  const host = hostname().split(".")[0];
  const lines = [
    `ClusterName=test\nSlurmctldHost=${host}(127.0.0.1)\nSlurmctldPort=${await freePort()}`,
    `SlurmUser=root\nAuthInfo=socket=${home}/munge\nCommunicationParameters=NoCtldInAddrAny,NoInAddrAny`,
    `StateSaveLocation=${home}\nSlurmdSpoolDir=${home}/%n\nSlurmctldPidFile=${home}/pid\nSlurmdPidFile=${home}/%n.pid`,
    "ProctrackType=proctrack/pgid\nTaskPlugin=task/none\nMpiDefault=none\nReturnToService=2\nMailProg=/bin/true",
    "SlurmdParameters=config_overrides",
  ];
  for (const node of nodes) {
    mkdirSync(join(home, node));
    lines.push(`NodeName=${node} NodeHostname=localhost NodeAddr=127.0.0.1 Port=${await freePort()} CPUs=1`);
  }
  writeFileSync(join(home, "slurm.conf"), `${lines.join("\n")}\nPartitionName=all Nodes=a,b Default=YES\n`);
  const env = { SLURM_CONF: join(home, "slurm.conf"), PATH: `${home}:${process.env.PATH}:/usr/sbin` };
  const daemon = (command: string, ...args: string[]) => {
    const { child, finished } = start(command, args, { cwd: home, env });
    onTestFinished(async () => void (child.kill() && (await finished)));
  };

  const files = { socket: "munge", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed" };
  daemon(
    "munged",
    "-F",
    "--force",
    ...Object.entries(files).map(([flag, name]) => `--${flag}=${home}/${name}`),
  );
  await vi.waitUntil(() => existsSync(join(home, "munge")), patience);
  daemon("slurmctld", "-D");
  for (const node of nodes) daemon("slurmd", "-D", "-N", node);
  await vi.waitFor(
    async () => expect(await succeed("sinfo", ["-ho", "%D %t"], { env })).toBe("2 idle\n"),
    patience,
  );
  return env;
}

test("the sbatch example measures two nodes, and merges them", async () => {
  const env = {
    ...(await startSlurm()),
    EXPERT_FLAGS: "--port 0 --hidden-size 256 --intermediate-size 256 --num-requests 40",
    STORAGE_FLAGS: "--page-size 64K --file-size 8M --iterations 8",
  };
  const cwd = scratchFolder();
  const { exitCode } = await start("sbatch", ["--wait", "--output", "log", example], { cwd, env }).finished;
  const log = readFileSync(join(cwd, "log"), "utf8");
  expect(readdirSync(cwd).sort(), log).toEqual(["llmkit-1", "log"]);
  const [expert, storage] = ["expert", "storage"].map((tool) =>
    JSON.parse(readFileSync(join(cwd, "llmkit-1", `${tool}.json`), "utf8")),
  );
  for (const { merge, error } of [expert, storage]) {
    expect(error, log).toBeUndefined();
    expect(merge.ranks).toMatchObject([0, 1].map((rank) => ({ rank, launcher: "slurm" })));
  }
  expect(expert.cases[0].metrics.completed.runs).toEqual([40, 40, 40]);
  // The two share this machine, so one can well be slow.
  expect(exitCode, log).toBe(Number(expert.merge.slowRanks.length + storage.merge.slowRanks.length > 0));

  // A batch script has Slurm's variables too, but is one process.
  const alone = `llmkit bench-expert ${env.EXPERT_FLAGS} --output alone.json`;
  await succeed("sbatch", ["--wait", "--nodes", "2", "--wrap", alone], { cwd, env });
  expect(JSON.parse(readFileSync(join(cwd, "alone.json"), "utf8")).worldSize).toBe(1);
});
