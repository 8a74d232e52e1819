// One turn of @premerge: the request goes to the server, and its events into the response.

import * as vscode from "vscode";
import type { Decisions } from "./decisions";
import { type Loan, lend } from "./lender";
import { NotInstalled } from "./process";
import { ask, ChatError, type ChatEvent, type Reference, verdictOn } from "./protocol";
import { messagesOf } from "./request";
import type { Servers } from "./servers";
import { findFile } from "./workspace";

const HOW_TO_INSTALL =
  "This extension needs the `premerge` command, which needs Python 3.11 or newer. To install it, " +
  "run `pipx install .` in a clone of premerge. If it is installed but not on PATH, give its full " +
  "path in the setting `premerge.command`.";

export function participant(servers: Servers, decisions: Decisions): vscode.ChatRequestHandler {
  return async (request, context, stream, token) => {
    const stopping = new AbortController();
    const { signal } = stopping;
    const listener = token.onCancellationRequested(() => stopping.abort());
    const answer = new Answer(stream);
    let loan: Loan | undefined;
    try {
      const { server, borrowsModel } = await servers.connect();
      loan = borrowsModel ? await lend(request.model) : undefined;
      let messages = await messagesOf(request, context, (notice) => answer.warn(notice));
      while (messages.length) {
        const events = ask(server, { messages, lent_model: loan?.terms }, signal);
        const paused = await answer.showAll(events);
        const verdict = paused && (await decisions.ask(paused, stream, signal));
        messages = paused && verdict ? [verdictOn(paused, verdict)] : [];
      }
      return answer.result();
    } catch (error) {
      if (signal.aborted) return answer.result();
      if (!(error instanceof ChatError)) throw error;
      if (error instanceof NotInstalled) explainInstallation(stream);
      return { ...answer.result(), errorDetails: { message: error.message } };
    } finally {
      loan?.end();
      listener.dispose();
    }
  };
}

class Answer {
  private text = "";

  constructor(private readonly stream: vscode.ChatResponseStream) {}

  /** Returns the confirmation that the server paused for, if it did. */
  async showAll(events: AsyncIterable<ChatEvent>) {
    let paused: Extract<ChatEvent, { type: "confirmation" }> | undefined;
    for await (const event of events) {
      if (event.type === "text") {
        this.write(event.text);
        continue;
      }
      if (event.type === "subject") continue;
      if (this.text && !this.text.endsWith("\n\n")) this.write("\n\n");
      if (event.type === "confirmation") paused = event;
      else if (event.type === "references") this.refer(event.references);
      else if (event.type === "outcome") this.write(`${event.text}\n\n`);
      else this.stream.progress(event.text);
    }
    return paused;
  }

  warn(notice: string): void {
    this.stream.markdown(new vscode.MarkdownString("> ").appendText(notice).appendMarkdown("\n\n"));
  }

  result(): vscode.ChatResult {
    return { metadata: { answer: this.text } };
  }

  private write(text: string): void {
    this.text += text;
    this.stream.markdown(text);
  }

  private refer(references: Reference[]): void {
    for (const place of references.map(locate)) if (place) this.stream.reference(place);
  }
}

/** Undefined for a file that is only in a pull request or on another branch. */
function locate({ type, id, data }: Reference): vscode.Uri | vscode.Location | undefined {
  if (type === "premerge.page") return vscode.Uri.parse(id);
  const file = findFile(id);
  if (!file || !data.line) return file;
  return new vscode.Location(file, new vscode.Position(data.line - 1, 0));
}

function explainInstallation(stream: vscode.ChatResponseStream): void {
  stream.markdown(HOW_TO_INSTALL);
  const command = "workbench.action.openSettings";
  stream.button({ title: "Open the setting", command, arguments: ["premerge.command"] });
}
