import { CHART_STYLE } from "./charts.js";
import { PAGE_STYLE } from "./page.js";
import { TABLE_STYLE } from "./tables.js";
import { THEME_STYLE } from "./theme.js";

/** The page's whole style sheet. */
export const STYLE: string = [THEME_STYLE, PAGE_STYLE, TABLE_STYLE, CHART_STYLE].join("");
