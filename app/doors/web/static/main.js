// Signs in, and wires the page's parts together.

import { Chat, scrollToEnd } from "./chat.js";
import { Composer } from "./composer.js";
import { byId } from "./dom.js";
import { ChatError, getStatus, TokenRefused } from "./protocol.js";

// Not localStorage: whatever is served from this port next could read the token there.
const TOKEN_KEY = "premerge.token.v1";

const server = { url: new URL(".", location.href).href, token: "" };
const log = byId("log", HTMLElement);
const tokenInput = byId("token", HTMLInputElement);
const chat = new Chat(server, log, onChatChange);
const composer = new Composer(chat);

/**
 * @param {string} id
 * @param {unknown} shown
 */
function toggle(id, shown) {
  byId(id, HTMLElement).hidden = !shown;
}

/**
 * @param {string} id
 * @param {string} text
 */
function write(id, text) {
  byId(id, HTMLElement).textContent = text;
}

function onChatChange() {
  showChatState();
  const waiting = log.querySelector(".confirmation.waiting");
  waiting?.scrollIntoView({ block: "nearest" });
  // The card takes the focus, not its button: a stray Enter must accept nothing.
  if (waiting instanceof HTMLElement && composer.isEmpty) waiting.focus({ preventScroll: true });
  else if (getSelection()?.isCollapsed) composer.focus();
  // A turn can switch the branch, and a server that was restarted can have another token.
  if (!chat.busy) refreshStatus().catch(() => undefined);
}

function showChatState() {
  toggle("welcome", !chat.turns.length);
  toggle("new-chat", chat.turns.length);
  toggle("send", !chat.busy);
  toggle("stop", chat.busy);
}

/** @param {string} problem */
function askForToken(problem) {
  document.body.dataset.view = "sign-in";
  write("sign-in-problem", problem);
  tokenInput.focus();
}

async function refreshStatus() {
  const status = await getStatus(server).catch((error) => {
    if (error instanceof TokenRefused) askForToken(error.message);
    throw error;
  });
  write("repository", status.repository ?? "No repository");
  write("branch", status.branch ?? "");
  write("model", status.model ?? "No model");
  byId("model", HTMLElement).classList.toggle("missing", !status.model);
  toggle("no-model", !status.model);
  toggle("no-repository", !status.repository);
  composer.offer(status);
  document.title = status.repository ? `${status.repository} · premerge` : "premerge";
}

/** @param {string} token */
async function signIn(token) {
  server.token = token;
  try {
    await refreshStatus();
  } catch (error) {
    if (!(error instanceof ChatError)) throw error;
    return askForToken(error.message);
  }
  sessionStorage.setItem(TOKEN_KEY, token);
  tokenInput.value = "";
  document.body.dataset.view = "chat";
  showChatState();
  composer.focus();
  if (chat.turns.length) scrollToEnd();
}

/** @param {string} link */
function tokenIn(link) {
  return new URLSearchParams(link.split("#")[1]).get("token");
}

function start() {
  const token = tokenIn(location.hash) ?? sessionStorage.getItem(TOKEN_KEY);
  history.replaceState(null, "", location.pathname);
  if (token) signIn(token);
  else askForToken("");
}

byId("sign-in", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  const pasted = tokenInput.value.trim();
  signIn(tokenIn(pasted) ?? pasted);
};
byId("stop", HTMLElement).onclick = () => chat.stop();
byId("new-chat", HTMLElement).onclick = () => chat.clear();
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing) chat.stop();
});
addEventListener("hashchange", start);
start();
