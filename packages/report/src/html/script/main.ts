// The page's script. Every figure shows without it. It adds the readouts, the copy buttons and the surfaces' turning.
import { addCopying } from "./commands.js";
import { browser } from "./dom.js";
import { addPlotReadout } from "./plots.js";
import { makeRotatable } from "./surfaces.js";

const { document } = browser;
document.body.className = "scripted";
for (const command of document.querySelectorAll(".command")) addCopying(command);
for (const chart of document.querySelectorAll("[data-readings]")) addPlotReadout(chart);
for (const chart of document.querySelectorAll(".surface .chart")) makeRotatable(chart);
