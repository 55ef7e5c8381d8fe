// Limits of the platform, which options' ranges share.

export const MAX_PORT = 65_535;
/** Node fires a longer timer at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
