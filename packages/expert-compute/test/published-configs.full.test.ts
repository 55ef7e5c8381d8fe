import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { publishedConfigsFolder } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { describeModel } from "../src/index.js";

/** Each MoE model's weight format, or why it is refused. */
async function readFormats() {
  const folder = publishedConfigsFolder();
  const names = readdirSync(folder).flatMap(
    (file) => /^(.*)(?<!_hf_quant)_config\.json$/.exec(file)?.[1] ?? [],
  );
  const formats = {};
  for (const name of names) {
    const files = ["config.json", "hf_quant_config.json"].filter((file) =>
      existsSync(join(folder, `${name}_${file}`)),
    );
    const model = scratchFolder(
      Object.fromEntries(files.map((file) => [file, readFileSync(join(folder, `${name}_${file}`))])),
    );
    const format = await describeModel({ model }).then(
      ({ weightFormat, dtype }) => weightFormat ?? dtype,
      (error) => error.message,
    );
    if (!format.includes("no routed experts")) formats[name] = format;
  }
  return formats;
}

test("every published MoE config gives its experts, in the format that its name says", async () => {
  const formats = await readFormats();
  expect(Object.keys(formats).length).toBeGreaterThanOrEqual(65);
  for (const [name, format] of Object.entries(formats)) {
    const named = /-(NVFP4|FP8|BF16)$/.exec(name)?.[1].toLowerCase();
    expect(format, name).toMatch(new RegExp(`^(${named ?? "bf16|fp8|mxfp4|int4"})$`));
  }
  expect(formats).toMatchObject({ "moonshotai--Kimi-K2.5": "int4", "openai--gpt-oss-120b": "mxfp4" });
});
