/** Lengths of time, and waiting. */

export const DAY_SECONDS = 86_400;

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
