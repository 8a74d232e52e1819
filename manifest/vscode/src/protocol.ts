// The chat page and this extension share one client.
export * from "../../../app/doors/web/static/protocol.js";
