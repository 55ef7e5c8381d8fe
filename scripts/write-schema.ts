import { writeFileSync } from "node:fs";
import { jsonSchema as suiteSchema } from "../packages/capture/src/suite/schema.js";
import { jsonSchema as resultSchema } from "../packages/results/src/schema.js";

const schemas = {
  "results/schema/llmkit-result-1.json": resultSchema(),
  "capture/schema/llmkit-suite-1.json": suiteSchema(),
};
for (const [file, schema] of Object.entries(schemas)) {
  writeFileSync(new URL(`../packages/${file}`, import.meta.url), `${JSON.stringify(schema, null, 2)}\n`);
}
