import { expect, test } from "vitest";
import { python } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { failureOf } from "./fake.js";

// SGLang and vLLM pass False. With None, transformers first asks on a terminal, which a server lacks.
test.each(["False", "None"])("transformers' refusal under trust_remote_code=%s is named", async (trust) => {
  const config = { model_type: "own", auto_map: { AutoConfig: "configuration_own.OwnConfig" } };
  const model = scratchFolder({ "config.json": JSON.stringify(config) });
  const script = `import sys, transformers; transformers.AutoConfig.from_pretrained(sys.argv[1], trust_remote_code=${trust})`;
  const error = await failureOf({
    engine: undefined,
    command: [python, "-c", script, model, "{port}"],
    env: { HF_HUB_OFFLINE: "1" },
  });
  expect(error.code).toBe("needs-remote-code");
});
