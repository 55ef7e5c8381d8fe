import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { succeed } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";
import { llmkit } from "./llmkit.js";

const scripts = Object.fromEntries(
  await Promise.all(
    ["bash", "zsh", "fish"].map(async (shell) => [shell, (await llmkit(["completion", shell])).stdout]),
  ),
);

/** Types the line, a tab and a return into a real terminal, where `llmkit` only prints its arguments. */
const typing = `
zmodload zsh/zpty
zpty shell "$1"
zpty -w shell 'PS1=; PROMPT=; llmkit() { echo "GOT""<$*>"; }; source ./script; echo REA""DY'
zpty -r shell seen '*READY*'
zpty -w shell "$2"$'\\t'
zpty -r shell seen '*GOT<*>*'
zpty -d shell
print -r -- \${\${seen##*GOT<}%%>*}`;

async function complete(shell, line) {
  const cwd = scratchFolder({ script: scripts[shell], "baseline.json": "" });
  const options = {
    cwd,
    env: {
      HOME: cwd,
      ZDOTDIR: cwd,
      XDG_CONFIG_HOME: cwd,
      XDG_DATA_HOME: join(cwd, "data"),
      HISTFILE: "",
      TERM: "dumb",
    },
  };
  if (shell === "fish") {
    const offers = await succeed(
      "fish",
      ["-c", "function llmkit; end; source script; complete -C $argv[1]", line],
      options,
    );
    return line.replace(/^llmkit /, "").replace(/\S*$/, offers.replace(/\t.*/g, "").trim());
  }
  const program = shell === "zsh" ? "zsh -f" : "bash --norc";
  return (await succeed("zsh", ["-fc", typing, "zsh", program, line], options)).trim();
}

describe.each(["bash", "zsh", "fish"])("%s", (shell) => {
  test.each([
    ["llmkit bench-ex", "bench-expert"],
    ["llmkit compare --tol", "compare --tolerance"],
    ["llmkit compare basel", "compare baseline.json"],
    ["llmkit ab --output basel", "ab --output baseline.json"],
    ["llmkit bench-expert --dtype bf", "bench-expert --dtype bf16"],
    ["llmkit profile-decode plan --ttft", "profile-decode plan --ttft-ms"],
    ["llmkit completion fi", "completion fish"],
  ])("completes `%s`", async (line, completed) => {
    expect(await complete(shell, line)).toBe(completed);
  });
});
