import { writeFileSync } from "node:fs";
import { jsonSchema } from "../packages/results/src/schema.js";

const target = new URL("../packages/results/schema/llmkit-result-1.json", import.meta.url);
writeFileSync(target, `${JSON.stringify(jsonSchema(), null, 2)}\n`);
