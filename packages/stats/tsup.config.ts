import { base } from "../../tsup.base.js";

export default { ...base, format: ["esm", "cjs"], platform: "neutral", target: "es2022" };
