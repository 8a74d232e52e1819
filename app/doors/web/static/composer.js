// The message box, its completion of slash commands, and the starter commands that fill it.

import { button, byId, element } from "./dom.js";

/** @import { Status } from "./protocol.js" */

const form = byId("composer", HTMLFormElement);
const input = byId("message", HTMLTextAreaElement);
const hints = byId("hints", HTMLElement);
const starters = byId("starters", HTMLElement);
/** A phone's keyboard has no Shift+Enter, and covers half the page whenever the box has focus. */
const onTouchScreen = matchMedia("(pointer: coarse)").matches;

export class Composer {
  /** @type {Status["commands"]} */
  #commands = {};
  #chosen = 0;
  #chat;

  /** @param {import("./chat.js").Chat} chat */
  constructor(chat) {
    this.#chat = chat;
    form.onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    input.oninput = () => this.#refresh();
    input.onkeydown = (event) => this.#onKey(event);
  }

  get isEmpty() {
    return input.value.trim() === "";
  }

  /** @param {Status} status */
  offer({ commands, model }) {
    input.placeholder = model ? "Ask, or type /" : "Type / for commands";
    if (JSON.stringify(commands) === JSON.stringify(this.#commands)) return;
    this.#commands = commands;
    const offered = Object.entries(commands).filter(([name]) => name !== "undo");
    starters.replaceChildren(
      ...offered.map(([name, { usage, does }]) => {
        const needsArgument = !usage.endsWith("]");
        const start = () => (needsArgument ? this.#fill(`/${name} `) : this.#chat.send(`/${name}`));
        return commandButton(`/${name}`, does, start);
      }),
    );
  }

  focus() {
    if (!onTouchScreen) input.focus({ preventScroll: true });
  }

  #submit() {
    if (this.isEmpty || this.#chat.busy) return;
    const question = input.value.trim();
    input.value = "";
    this.#refresh();
    this.#chat.send(question);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.isComposing || event.shiftKey) return;
    if (this.#steerHints(event.key) || this.#act(event)) event.preventDefault();
  }

  /**
   * Whether the key was for the list of commands.
   * @param {string} key
   */
  #steerHints(key) {
    if (!hints.children.length) return false;
    if (key === "Escape") {
      hints.replaceChildren();
      return true;
    }
    const names = this.#matches().map(([name]) => `/${name}`);
    if (!names.length || input.value.endsWith(" ")) return false;
    const step = { ArrowDown: 1, ArrowUp: names.length - 1 }[key];
    const chosen = names[this.#chosen];
    if (step !== undefined) this.#refresh((this.#chosen + step) % names.length);
    else if (key === "Tab" || (key === "Enter" && chosen !== input.value)) this.#fill(`${chosen} `);
    else return false;
    return true;
  }

  /**
   * Whether the key sent the message or brought the last one back.
   * @param {KeyboardEvent} event
   */
  #act({ key, ctrlKey, metaKey }) {
    const previous = this.#chat.turns.at(-1)?.question;
    if (key === "Enter" && (!onTouchScreen || ctrlKey || metaKey)) this.#submit();
    else if (key === "ArrowUp" && this.isEmpty && previous) this.#fill(previous);
    else return false;
    return true;
  }

  /** @param {string} text */
  #fill(text) {
    input.value = text;
    input.focus();
    this.#refresh();
  }

  /** The commands that the text could become. One stays, for its usage, until an argument comes. */
  #matches() {
    if (!input.value) return [];
    return Object.entries(this.#commands).filter(([name]) => `/${name} `.startsWith(input.value));
  }

  #refresh(chosen = 0) {
    this.#chosen = chosen;
    input.style.height = "auto";
    input.style.height = `${input.scrollHeight}px`;
    hints.replaceChildren(
      ...this.#matches().map(([name, { usage, does }]) =>
        commandButton(usage, does, () => this.#fill(`/${name} `)),
      ),
    );
    hints.children[chosen]?.classList.add("chosen");
  }
}

/**
 * @param {string} label
 * @param {string} does
 * @param {() => void} onclick
 */
function commandButton(label, does, onclick) {
  return button("command", onclick, element("code", {}, label), element("span", {}, does));
}
