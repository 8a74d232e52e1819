// The conversation as plain data. It is kept for this tab alone, so that a reload loses nothing.

import { exchange } from "./protocol.js";

/**
 * @import { Confirmation, References, Verdict, Writing } from "./protocol.js"
 * @typedef {Confirmation & {verdict?: Verdict | "skipped"}} Asked
 * @typedef {{type: "error" | "stopped", text: string}} Ending
 * @typedef {Writing | References | Asked | Ending} Part
 * @typedef {{question: string, parts: Part[]}} Turn
 */

const STORAGE_KEY = "premerge.conversation.v1";

/** @returns {Turn[]} */
export function load() {
  return JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "[]");
}

/** @param {Turn[]} turns */
export function save(turns) {
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(turns));
  } catch {
    // Over the browser's quota. An older copy would offer confirmations that were answered since.
    sessionStorage.removeItem(STORAGE_KEY);
  }
}

/**
 * Text joins the text before it, and progress lasts only until something else arrives.
 * @param {Turn} turn
 * @param {Part} part
 */
export function add({ parts }, part) {
  if (parts.at(-1)?.type === "progress") parts.pop();
  const last = parts.at(-1);
  if (part.type === "text" && last?.type === "text") {
    parts[parts.length - 1] = { type: "text", text: last.text + part.text };
  } else {
    parts.push(part);
  }
}

/**
 * Answer the confirmation that the turn ends in, if it does, and return it.
 * @param {Turn} turn
 * @param {Asked["verdict"]} verdict
 */
export function settle({ parts }, verdict) {
  const asked = parts.at(-1);
  if (asked?.type !== "confirmation" || asked.verdict) return undefined;
  parts[parts.length - 1] = { ...asked, ticket: null, verdict };
  return asked;
}

/** @param {Turn[]} turns */
export function asHistory(turns) {
  return turns.flatMap(({ question, parts }) => {
    const texts = parts.flatMap((part) => (part.type === "text" ? [part.text] : []));
    return exchange(question, texts.join("\n\n"));
  });
}
