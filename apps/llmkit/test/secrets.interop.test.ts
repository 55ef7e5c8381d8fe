// Plants a marked secret in each place where a user can put one, for every tool, and searches all outputs for it.
// The secrets are plain lower-case words, which no pattern could recognise by their shape.
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { config } from "../../../packages/tuner/test/fake.js";
import { scratchFolder } from "../../../test/scratch.js";
import { echoingGateway } from "./echoing-gateway.js";
import { echoingHub } from "./echoing-hub.js";
import { bin, llmkit } from "./llmkit.js";

const inherited = {
  OPENAI_API_KEY: "plantedopenai",
  HF_TOKEN: "plantedhub",
  GITHUB_PAT: "plantedpat",
  HF_HUB_OFFLINE: "1",
};
const LOGIN = "me@corp.example:plantedpassword";
const leak = new RegExp(`.{0,60}(planted|${btoa(LOGIN).slice(20, 40)}).{0,30}`, "g");

const headers = [
  "Cookie=sid=plantedcookie",
  "X-Token=plantedtoken",
  "Ocp-Apim-Subscription-Key=plantedsubscription",
  "X-Anything=plantedanything",
].flatMap((header) => ["--header", header]);
const body = [
  "--extra-request-body",
  '{"token":"plantedbare","accessToken":"plantedaccess","api_key":"plantedbody","auth":{"pin":"plantednested"}}',
];
const serverArgs = [
  "--admin-token",
  "plantedadmin",
  "--api-key=plantedkey",
  "--cache",
  "redis://:planted/redis@h",
];
const serverEnv = { AWS_CREDENTIALS: "plantedaws", MY_PAT: "plantedown", DB: "postgres://me:planteddb@h/db" };

const words = (line) => line.split(" ");
const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;
const shellLine = (args) => [process.execPath, bin, ...args].map(quote).join(" ");
const smallLoad = words("--num-prompts 9 --random-input-len 8 --random-output-len 4 --warmup-requests 0");

/** The ways to give a server's address and to log in to it. */
const logins = (host) => [
  ["--base-url", `http://${host}`, "--api-key", "plantedkey"],
  ["--base-url", `http://${LOGIN}@${host}`],
  ["--base-url", `${LOGIN}@${host}`],
  ["--base-url", `http://${host}/v1?api-version=1&code=plantedquery`],
];

/** A folder to run commands in. `finish` also draws the results, and checks all that was printed or saved. */
function workspace(files = {}) {
  const cwd = scratchFolder(files);
  const printed = [];
  const run = async (args, env = {}) => {
    const finished = await llmkit(args, { cwd, env: { ...inherited, ...env } });
    printed.push(finished.stdout, finished.stderr);
    return finished;
  };
  const finish = async (results) => {
    for (const format of results.length > 0 ? ["html", "md", "csv"] : []) {
      expect((await run(["report", ...results, "-o", `report.${format}`])).exitCode).toBe(0);
    }
    const saved = readdirSync(cwd, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => relative(cwd, join(entry.parentPath, entry.name)))
      .filter((name) => !(name in files));
    const leaks = [
      ...printed.flatMap((text) => text.match(leak) ?? []),
      ...saved.flatMap((name) => {
        const found = readFileSync(join(cwd, name), "latin1").match(leak) ?? [];
        return found.map((text) => `${name}: ${text}`);
      }),
    ];
    expect(leaks.slice(0, 10)).toEqual([]);
    return { saved, printed: printed.join("\n") };
  };
  return { cwd, run, finish };
}

/** Prints its arguments and its environment, as engines do at their start, and fails. */
const talkativeServer = `
const variables = ${JSON.stringify([...Object.keys(serverEnv), "HF_TOKEN", "GITHUB_PAT"])};
const told = [...process.argv.slice(2), ...variables.map((name) => process.env[name])].join(" | ");
console.log("RuntimeError: started with " + told);
process.exit(1);
`;

/** The secrets of a tool that only reads a model's config are the hub's token and a proxy's login. */
async function tryHubSecrets(line) {
  const { run, finish } = workspace();
  const { host, received } = await echoingHub(config);
  const noProxy = { http_proxy: "", HTTP_PROXY: "", no_proxy: "", NO_PROXY: "" };
  const online = { ...noProxy, HF_HUB_OFFLINE: "0", HF_ENDPOINT: `http://${host}` };
  const ask = async (flags, env = {}) => {
    const args = words(`${line} ${flags} --verbose`);
    return (await run(args, { ...online, HF_HUB_CACHE: scratchFolder(), ...env })).exitCode;
  };

  expect(await ask("--model owner/open --output run.json")).toBe(0);
  expect(await ask("--model owner/gated")).toBe(2);
  expect(await ask("--model owner/open", { http_proxy: `http://me:plantedproxy@${host}` })).not.toBe(0);
  expect(await ask("--model owner/open", { HF_ENDPOINT: `http://me:plantedmirror@${host}` })).toBe(2);
  expect(await ask(`--model http://me:plantedpassword@${host}/m`)).toBe(2);
  expect(received).toEqual(expect.arrayContaining(["Bearer plantedhub", "me:plantedproxy"]));
  await finish(["run.json"]);
}

const tools = {
  estimate: () => tryHubSecrets("estimate --gpu h100 --isl 100 --osl 10 --concurrency 4"),

  size: () => tryHubSecrets("size --gpu h100 --isl 100 --osl 10 --request-rate 1 --ttft-ms 900 --itl-ms 90"),

  "size-kv-cache"() {
    const row = JSON.stringify({ timestamp: 0, input_length: 512, output_length: 1, hash_ids: [0] });
    return tryHubSecrets(`size-kv-cache --trace ${scratchFolder({ "t.jsonl": row })}/t.jsonl`);
  },

  async "bench-serving"() {
    const { run, finish } = workspace();
    const results = [];
    for (const refuses of [(count) => count % 4 === 0, () => true]) {
      const { host, received } = await echoingGateway(refuses);
      for (const login of [
        ...logins(host),
        ["--base-url", host, "--header", "Authorization=Token plantedauth"],
      ]) {
        const name = `run${results.length}`;
        const outputs = words(`--output ${name}.json --records ${name}.jsonl --output-file rows.jsonl`);
        await run([
          "bench-serving",
          ...login,
          ...headers,
          ...body,
          ...smallLoad,
          ...outputs,
          "--output-details",
        ]);
        results.push(`${name}.json`);
      }
      for (const secret of ["key", "password", "query", "auth", "cookie", "anything", "nested"]) {
        expect(received.join()).toContain(`planted${secret}`);
      }
      await run(["bench-serving", ...logins(host)[1], ...headers, ...body, "--dry-run", "--json"]);
    }
    await run(["bench-serving", "--base-url", "ftp://me:plantedpassword@host", "--verbose"]);
    await run(["bench-serving", "--header", "plantedmistake", "--verbose"]);
    await run(["bench-serving", "--apikey", "plantedtypo"]);
    await run(["compare", results[0], results[1], "--output", "verdict.json"]);
    await run(["merge", results[0], "--output", "merged.json"]);
    const { saved, printed } = await finish([...results, "verdict.json", "merged.json"]);
    expect(saved).toEqual(expect.arrayContaining(["run0.jsonl", "rows.jsonl"]));
    expect(printed).toContain("*** ***");
  },

  async "profile-decode"() {
    const { run, finish } = workspace();
    const sweep = words("--num-gpus 1 --osl 8 --interpolation-granularity 2 --max-context-length 512");
    const results = [];
    for (const at of [0, 1, 2, 3]) {
      const { host } = await echoingGateway((count) => count === 6);
      const files = words(`--max-kv-tokens 1024 --work-dir profile${at} --output run${at}.json`);
      await run(["profile-decode", ...logins(host)[at], ...sweep, ...files]);
      await run(["profile-decode", ...logins(host)[at], ...sweep, ...files, "--dry-run", "--json"]);
      results.push(`run${at}.json`);
    }
    await run(
      words("profile-decode plan --work-dir profile1 --request-rate 1 --isl 100 --osl 8 --itl-ms 500"),
    );
    const { saved } = await finish(results);
    expect(saved.filter((name) => name.includes("points/"))).not.toEqual([]);
  },

  async "capture-experiments"() {
    const experiments = [{ name: "only", clients: ["server-info", "generate", "load"] }];
    const loads = { load: { "num-prompts": 6, "random-input-len": 8, "random-output-len": 4 } };
    const launched = {
      format: "llmkit-suite/1",
      command: [process.execPath, "server.cjs", "{port}"],
      flags: [...serverArgs, "--licence", "plantedlisted"],
      env: serverEnv,
      secrets: ["plantedlisted"],
      experiments: [{ name: "only", expect: "start-failure" }],
    };
    const { run, finish } = workspace({
      "server.cjs": talkativeServer,
      "launched.yaml": JSON.stringify(launched),
      "running.yaml": JSON.stringify({
        format: "llmkit-suite/1",
        "base-url": "http://127.0.0.1:1",
        loads,
        experiments,
      }),
    });
    const capture = (name, ...args) =>
      run([
        ...words(`capture-experiments --output ${name}.json --junit ${name}.xml --markdown ${name}.md`),
        ...args,
      ]);

    expect((await capture("recorded", "--suite", "launched.yaml")).exitCode).toBe(0);
    await capture("checked", "--suite", "launched.yaml", "--check", "--", "--hf-token", "plantedextra");
    await capture("planned", "--suite", "launched.yaml", "--dry-run");
    await capture("planned", "--suite", "launched.yaml", "--dry-run", "--json");
    for (const at of [0, 1, 2, 3]) {
      const { host } = await echoingGateway((count) => count === 6);
      await capture(
        `running${at}`,
        "--suite",
        "running.yaml",
        "--work-dir",
        `work${at}`,
        ...logins(host)[at],
      );
    }
    const { saved } = await finish(["recorded.json", "checked.json", "running0.json", "running1.json"]);
    expect(saved.filter((name) => /^out-launched.*\.log$/.test(name))).not.toEqual([]);
  },

  async "tune-experts"() {
    const { run, finish } = workspace();
    const env = Object.entries(serverEnv).flatMap(([name, value]) => ["--env", `${name}=${value}`]);
    const tune = (...args) => run(["tune-experts", "--simulate", ...env, ...args, "--", ...serverArgs]);
    await tune("--dry-run");
    await tune("--dry-run", "--json");
    expect((await tune("--output", "run.json")).exitCode).toBe(0);
    const { printed } = await finish(["run.json"]);
    expect(printed).toContain("--admin-token '***'");
  },

  async "tune-serving"() {
    const { run, finish } = workspace({ "server.cjs": talkativeServer });
    const env = Object.entries(serverEnv).flatMap(([name, value]) => ["--env", `${name}=${value}`]);
    const varied = words(
      "--vary hf-token=plantedfirst,plantedsecond MY_PAT=plantedthird --max-concurrency 2",
    );
    const load = [...smallLoad, ...headers, ...body, ...words("--max-launches 6 --verbose")];
    const tune = (flags, ...command) =>
      run(["tune-serving", ...env, ...varied, ...load, ...words(flags), "--", ...command, ...serverArgs]);
    await tune("--simulate --dry-run");
    await tune("--simulate --dry-run --json");
    expect((await tune("--simulate --engine vllm --output run.json")).exitCode).toBe(0);
    const failed = await tune("--api-key plantedflag --json", process.execPath, "server.cjs", "{port}");
    expect(JSON.parse(failed.stdout).tuning.trials.at(-1).flags).toMatchObject({ MY_PAT: "***" });
    await run(words("tune-serving --simulate --vary api-key=plantedlist,,x"));
    const { printed } = await finish(["run.json"]);
    expect(printed).toContain("--hf-token '***'");
    expect(printed).toContain("RuntimeError: started with");
  },

  async "bench-expert"() {
    const { run, finish } = workspace();
    const args = words("bench-expert --port 0 --hidden-size 64 --intermediate-size 96 --api-key plantedkey");
    await run([...args, "--dry-run", "--json"]);
    expect((await run([...args, "--num-requests", "3", "--output", "run.json"])).exitCode).toBe(0);
    await finish(["run.json"]);
  },

  async "bench-storage"() {
    const { run, finish } = workspace();
    const args = words("bench-storage --page-size 64K --entries 2 --iterations 4 --file-size 1M");
    expect((await run([...args, "--output", "run.json"])).exitCode).toBe(0);
    expect(
      (await run(["bench-storage", "--model", "https://me:plantedpassword@127.0.0.1:1/m"])).exitCode,
    ).toBe(2);
    await finish(["run.json"]);
  },

  async doctor() {
    const { run, finish } = workspace();
    await run(words("doctor --output run.json"));
    await finish(["run.json"]);
  },

  async ab() {
    const { run, finish } = workspace({ "server.cjs": talkativeServer });
    const { host } = await echoingGateway((count) => count % 4 === 0);
    const [withKey, withLogin, withoutScheme, withQuery] = logins(host).map((login) =>
      shellLine(["bench-serving", ...login, ...headers, ...body, ...smallLoad, "--json"]),
    );
    const nested = `sh -c ${quote(withKey)}`;
    const failing = `MY_PAT=plantedown ${quote(process.execPath)} server.cjs ${serverArgs.join(" ")} >&2`;
    const pairs = [
      [nested, withLogin],
      [withoutScheme, withQuery],
      ["true --header 'Authorization=Token plantedauth'", failing],
    ];
    for (const [at, commands] of pairs.entries()) {
      await run(["ab", ...commands, ...words(`--max-pairs 4 --warmup 0 --output run${at}.json`)]);
    }
    const { printed } = await finish(["run0.json", "run1.json", "run2.json"]);
    expect(printed).toContain("RuntimeError: started with");
  },
};

test.each(Object.keys(tools))("no secret leaves %s", (tool) => tools[tool](), 300_000);

test("every command is tried", async () => {
  const listed = (await llmkit(["--help"])).stdout.match(/(?<=^ +llmkit )[a-z][\w-]+/gm);
  // These take no secret of their own. The tests above give them the other tools' results.
  const readers = ["compare", "merge", "report", "completion"];
  expect(new Set(listed)).toEqual(new Set([...Object.keys(tools), ...readers]));
});
