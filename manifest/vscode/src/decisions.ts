// Confirmations as buttons. VS Code's own tool confirmations are not used: "always allow" on one
// would accept every later change unseen.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { Confirmation, Verdict } from "./protocol";

export const DECIDE_COMMAND = "premerge.decide";

export class Decisions {
  private readonly waiting = new Map<string, (verdict: Verdict) => void>();

  /** Keeps the response open until a button is pressed. Undefined if the turn is cancelled. */
  async ask(
    { title, message }: Confirmation,
    stream: vscode.ChatResponseStream,
    signal: AbortSignal,
  ): Promise<Verdict | undefined> {
    const id = randomUUID();
    stream.markdown(new vscode.MarkdownString("\n\n#### ").appendText(title));
    stream.markdown(`\n\n${message}\n\n`);
    stream.button({ title: "Accept", command: DECIDE_COMMAND, arguments: [id, "accepted"] });
    stream.button({ title: "Dismiss", command: DECIDE_COMMAND, arguments: [id, "dismissed"] });
    const verdict = await new Promise<Verdict | undefined>((resolve) => {
      this.waiting.set(id, resolve);
      signal.addEventListener("abort", () => resolve(undefined), { once: true });
      if (signal.aborted) resolve(undefined);
    });
    this.waiting.delete(id);
    return verdict;
  }

  decide(id: string, verdict: Verdict): void {
    const resolve = this.waiting.get(id);
    if (resolve) resolve(verdict);
    else void vscode.window.showInformationMessage("premerge no longer waits for this answer.");
  }
}
