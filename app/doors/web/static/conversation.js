// The conversation as plain data. It is kept for this tab alone, so that a reload loses nothing.

import { exchange } from "./protocol.js";

/**
 * @import { Confirmation, Outcome, References, Subject, Suggestion, Verdict, Writing } from "./protocol.js"
 * @typedef {Confirmation & {verdict?: Verdict | "skipped", outcome?: Outcome}} Asked
 *   It keeps its ticket until the outcome is known.
 * @typedef {{type: "error" | "stopped", text: string}} Ending
 * @typedef {Writing | References | Subject | Asked | Ending} Part
 * @typedef {{question: string, suggestion?: Suggestion, parts: Part[]}} Turn
 * @typedef {{turns: Turn[], earlier: Turn[][]}} Chats
 */

const STORAGE_KEY = "premerge.chats.v1.";

/**
 * @param {string} workspace
 * @returns {Chats}
 */
export function load(workspace) {
  const saved = sessionStorage.getItem(STORAGE_KEY + workspace);
  return saved ? JSON.parse(saved) : { turns: [], earlier: [] };
}

/**
 * Over the browser's quota, the oldest chats are left out first.
 * @param {string} workspace
 * @param {Chats} chats
 */
export function save(workspace, { turns, earlier }) {
  try {
    sessionStorage.setItem(STORAGE_KEY + workspace, JSON.stringify({ turns, earlier }));
  } catch {
    if (earlier.length) save(workspace, { turns, earlier: earlier.slice(0, -1) });
    else sessionStorage.removeItem(STORAGE_KEY + workspace);
  }
}

/**
 * Text joins the text before it, progress lasts only until something else arrives, and an outcome
 * goes on its confirmation.
 * @param {Turn} turn
 * @param {Part | Outcome} part
 */
export function add(turn, part) {
  const { parts } = turn;
  if (parts.at(-1)?.type === "progress") parts.pop();
  const last = parts.at(-1);
  if (part.type === "outcome") {
    const asked = parts.findLast((other) => other.type === "confirmation");
    if (asked) conclude(turn, asked, part);
  } else if (part.type === "text" && last?.type === "text") {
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
  parts[parts.length - 1] = { ...asked, verdict };
  return asked;
}

/**
 * The confirmations that no longer wait, and of which the server has not said what came.
 * @param {Turn} turn
 */
export function inDoubt({ parts }) {
  const all = parts.filter((part) => part.type === "confirmation");
  return all.filter(({ verdict, ticket }) => verdict && ticket);
}

/**
 * @param {Turn} turn
 * @param {Asked} asked
 * @param {Outcome} outcome
 */
export function conclude({ parts }, asked, outcome) {
  const at = parts.indexOf(asked);
  const ticket = outcome.state === "unknown" ? asked.ticket : null;
  if (at >= 0) parts[at] = { ...asked, ticket, outcome };
}

/** @param {Turn[]} turns */
export function asHistory(turns) {
  return turns.flatMap(({ question, parts }) => {
    const told = parts.map((part) => (part.type === "confirmation" ? part.outcome : part));
    const kept = told.filter((part) => part?.type === "text" || part?.type === "outcome");
    return exchange(question, kept.map((part) => /** @type {Writing} */ (part).text).join("\n\n"));
  });
}
