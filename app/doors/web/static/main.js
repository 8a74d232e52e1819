// Signs in, and wires the page's parts together.

import { ChangeView } from "./change-view.js";
import { Chat, scrollToEnd } from "./chat.js";
import { Composer } from "./composer.js";
import { button, byId } from "./dom.js";
import { ChatError, getStatus, TokenRefused } from "./protocol.js";

// Not localStorage: whatever is served from this port next could read the token there.
const TOKEN_KEY = "premerge.token.v1";
const STATUS_MILLISECONDS = 5000;

const server = { url: new URL(".", location.href).href, token: "" };
const log = byId("log", HTMLElement);
const tokenInput = byId("token", HTMLInputElement);
const changes = new ChangeView(server, (suggestion) => chat.apply(suggestion));
/** @type {Chat} */
const chat = new Chat(server, log, changes, { changed: onChatChange, workspace: watchStatus });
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
  if (!chat.busy) watchStatus();
}

/** The branch can be switched, and the server restarted with another token or repository. */
async function watchStatus() {
  if (document.body.dataset.view !== "chat" || document.hidden) return undefined;
  return refreshStatus().catch(() => undefined);
}

function showChatState() {
  toggle("welcome", !chat.turns.length);
  toggle("new-chat", chat.turns.length);
  toggle("send", !chat.busy);
  toggle("stop", chat.busy);
  document.body.classList.toggle("busy", chat.busy);
  const earlier = byId("earlier", HTMLElement);
  const titles = chat.earlier.map((turns) => `Back to “${turns[0].question.slice(0, 200)}”`);
  if (titles.join("") === earlier.textContent) return;
  earlier.replaceChildren(
    ...titles.map((text, at) => button("", () => chat.switchTo(chat.earlier[at]), text)),
  );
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
  chat.enter(status.workspace);
  showChatState();
  return status.workspace;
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
byId("new-chat", HTMLElement).onclick = () => chat.switchTo();
addEventListener("keydown", (event) => {
  const isTaken = event.isComposing || event.defaultPrevented || document.querySelector(":modal");
  if (event.key === "Escape" && !isTaken) chat.stop();
});
addEventListener("focus", watchStatus);
addEventListener("visibilitychange", watchStatus);
setInterval(watchStatus, STATUS_MILLISECONDS);
addEventListener("hashchange", start);
start();
