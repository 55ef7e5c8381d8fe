import { findProgram } from "@llmkit/core";
import { type Browser, chromium } from "playwright-core";

/** The system's own, or the one that `CHROMIUM` names. Nothing is downloaded. */
export function openChromium(): Promise<Browser> {
  const names = [process.env.CHROMIUM ?? [], "chromium", "chromium-browser", "google-chrome"].flat();
  const executablePath = names.map((name) => findProgram(name, {})).find(Boolean);
  if (!executablePath) throw new Error("no Chromium was found: install it, or set CHROMIUM to its path");
  return chromium.launch({ executablePath });
}
