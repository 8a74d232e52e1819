// The client side of premerge's chat protocol. The VS Code extension bundles this file too, so it
// uses nothing that only a browser has.

/**
 * @typedef {{url: string, token: string}} Server `url` ends in a slash.
 * @typedef {{role: "user" | "assistant", content: string, copilot_references?: object[],
 *   copilot_confirmations?: {state: Verdict, confirmation: unknown}[]}} Message
 * @typedef {"accepted" | "dismissed"} Verdict
 * @typedef {{type: string, id: string, data: {line?: number},
 *   metadata: {display_name: string, display_url: string}}} Reference
 * @typedef {{type: "confirmation", title: string, message: string, ticket: unknown}} Confirmation
 * @typedef {{type: "text" | "activity" | "progress", text: string}} Writing
 * @typedef {{type: "references", references: Reference[]}} References
 * @typedef {{type: "outcome", state: "applied" | "not_applied" | "dismissed" | "unknown",
 *   reason: string, undo: string, text: string}} Outcome `text` says it all, in Markdown.
 * @typedef {{path: string, line: number, old: string[], new: string[]}} Suggestion
 * @typedef {{path: string, line: number | null, side: string, level: string, title: string,
 *   body: string, code: string, by_model: boolean, suggestion: Suggestion | null}} Finding
 * @typedef {{type: "subject", source: string, repo_path: string | null,
 *   findings: Finding[]}} Subject
 * @typedef {Writing | References | Subject | Confirmation | Outcome} ChatEvent
 * @typedef {{model: string | null, repository: string | null, branch: string | null,
 *   workspace: string, commands: Record<string, {usage: string, does: string}>}} Status
 */

/** A failure whose message is written for the user. */
export class ChatError extends Error {
  /** The server's own, where it gave one. */
  code = "";
}

export class TokenRefused extends ChatError {}

const ACTIVITY = /^\n*> ⚙ (.*)\n\n$/;

/**
 * @param {Server} server
 * @returns {Promise<Status>}
 */
export function getStatus(server) {
  return getJson(server, "api/status", { signal: AbortSignal.timeout(30_000) });
}

/**
 * @param {Server} server
 * @param {string} path
 * @param {RequestInit} options
 * @returns {Promise<any>}
 */
export async function getJson(server, path, options = {}) {
  const response = await send(server, path, options);
  return response.json().catch(() => {
    throw new ChatError(`What answers at ${server.url} is not premerge.`);
  });
}

/**
 * What came of a confirmation. One that still waits is withdrawn.
 * @param {Server} server
 * @param {Confirmation} asked
 * @returns {Promise<Outcome>}
 */
export function outcomeOf(server, { title, ticket }) {
  const request = {
    method: "POST",
    body: JSON.stringify(ticket),
    signal: AbortSignal.timeout(30_000),
  };
  return getJson(server, "api/copilot/outcome", request).then(
    (outcome) => ({ type: "outcome", ...outcome }),
    ({ message: reason }) => {
      const text = `**Unknown:** ${title} ${reason}`;
      return { type: "outcome", state: "unknown", reason, undo: "", text };
    },
  );
}

/**
 * One turn. It throws unless the answer arrived whole.
 * @param {Server} server
 * @param {{messages: Message[], lent_model?: object, suggestion?: Suggestion}} request
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<ChatEvent>}
 */
export async function* ask(server, request, signal) {
  const body = JSON.stringify(request, wellFormed);
  const response = await send(server, "api/copilot", { method: "POST", body, signal });
  for await (const block of blocks(response)) {
    const data = /^data: (.*)$/ms.exec(block)?.[1];
    if (data === "[DONE]") return;
    const event = data && decode(/^event: (\w+)/.exec(block)?.[1], JSON.parse(data));
    if (event) yield event;
  }
  throw new ChatError("The connection to premerge was lost, so this answer is incomplete.");
}

/**
 * An earlier turn as history. Some models refuse two user messages in a row.
 * @param {string} question
 * @param {string} answer
 * @returns {Message[]}
 */
export function exchange(question, answer) {
  return [
    { role: "user", content: question },
    { role: "assistant", content: answer.trim() || "(No answer was given.)" },
  ];
}

/**
 * The message that resumes a paused turn. The ticket holds the rest of the conversation.
 * @param {Confirmation} asked
 * @param {Verdict} state
 * @returns {Message}
 */
export function verdictOn(asked, state) {
  const reply = { state, confirmation: asked.ticket };
  return { role: "user", content: "", copilot_confirmations: [reply] };
}

/**
 * Half a surrogate pair, as a selection can leave, would make the whole body invalid JSON.
 * @param {string} _key
 * @param {unknown} value
 */
function wellFormed(_key, value) {
  return typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\uFFFD") : value;
}

/**
 * @param {Server} server
 * @param {string} path
 * @param {RequestInit} options
 */
async function send(server, path, options) {
  if (!/^[!-~]+$/.test(server.token)) throw new TokenRefused("That is not a premerge token.");
  const headers = { Authorization: `Bearer ${server.token}`, "Content-Type": "application/json" };
  const response = await fetch(new URL(path, server.url), { ...options, headers }).catch(() => {
    throw new ChatError(`Cannot reach premerge at ${server.url}. Is it still running?`);
  });
  if (response.status === 401) throw new TokenRefused("The server does not accept this token.");
  if (response.ok) return response;
  const problem = await response.json().catch(() => null);
  if (response.status === 400 && problem?.detail) throw new ChatError(problem.detail);
  const refusal = `${server.url} answered with HTTP ${response.status}. ${problem?.detail ?? ""}`;
  throw new ChatError(refusal.trim());
}

/**
 * Server-sent events, until the stream ends or breaks. premerge ends lines with LF alone.
 * @param {Response} response
 */
async function* blocks(response) {
  if (!response.body) return;
  // A reader, because Safari cannot iterate over a stream.
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const chunk = await reader.read().catch(() => null);
    if (!chunk || chunk.done) return;
    const found = (rest + chunk.value).split("\n\n");
    rest = found.pop() ?? "";
    yield* found;
  }
}

/**
 * @param {string | undefined} name
 * @param {any} data
 * @returns {ChatEvent | undefined}
 */
function decode(name, data) {
  switch (name) {
    case "copilot_errors":
      throw Object.assign(new ChatError(data[0].message), { code: data[0].code });
    case "copilot_references":
      return { type: "references", references: data };
    case "copilot_confirmation": {
      const { title, message, confirmation: ticket } = data;
      return { type: "confirmation", title, message, ticket };
    }
  }
  if (data.premerge_outcome) return { type: "outcome", ...data.premerge_outcome };
  if (data.premerge_subject) return { type: "subject", ...data.premerge_subject };
  const text = data.choices?.[0]?.delta?.content;
  const line = text && ACTIVITY.exec(text)?.[1];
  if (!line) return text ? { type: "text", text } : undefined;
  // A skill's line starts with its name, as code.
  return { type: line.startsWith("`") ? "activity" : "progress", text: line };
}
