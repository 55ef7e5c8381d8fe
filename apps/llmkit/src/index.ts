export { command } from "./commands.js";
