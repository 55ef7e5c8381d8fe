// Computes and stores through both addons of the project in the current folder, and prints what happened.
import { createRequire } from "node:module";
import { join } from "node:path";

const require = createRequire(join(process.cwd(), "package.json"));
const { runExpertBenchmark } = await import(require.resolve("@llmkit/expert"));
const { openPageClient } = await import(require.resolve("@llmkit/storage"));

const sizes = { hiddenSize: 64, intermediateSize: 96 };
const [{ settings, metrics }] = (await runExpertBenchmark({ port: 0, backend: "native", ...sizes })).cases;

const client = await openPageClient({
  path: process.argv[2],
  engine: "threads",
  sizeBytes: 2 ** 20,
  pageBytes: 65_536,
});
const [written, read] = await client.allocatePages(2);
written.fill(7);
await client.batchWrite([65_536], [written]);
await client.batchRead([65_536], [read]);
const readBack = read.filter((byte) => byte === 7).length;
await client.close();

const glibc = process.report.getReport().header.glibcVersionRuntime;
console.log(
  JSON.stringify({
    arch: process.arch,
    glibc,
    kernel: settings.kernel,
    verified: metrics.verified_requests.value,
    readBack,
  }),
);
