// The adapter in a browser's page. `browser.ts` serves it.

import { describe } from "../places.ts";
import { play } from "../play.ts";

/** A full frame of the protocol is followed by more at once, unless a flush happens to end with it. */
const FRAME_BYTES = 4096;
const MAX_HELD_FRAMES = 64;

const own = (name: string) => new URL(name, import.meta.url).href;
const bytes = async (name: string) => new Uint8Array(await (await fetch(own(name))).arrayBuffer());

/** It blocks, so that what was sent has arrived if the page then hangs or dies. */
function send(name: string, body: XMLHttpRequestBodyInit): string {
  const request = new XMLHttpRequest();
  request.open("POST", own(name), false);
  request.send(body);
  return request.responseText;
}

const held: Uint8Array[] = [];

function flush(): void {
  const frames = held.splice(0);
  const all = new Uint8Array(frames.reduce((sum, it) => sum + it.length, 0));
  for (const [index, frame] of frames.entries()) all.set(frame, index * FRAME_BYTES);
  if (all.length > 0) send("replies", all);
}

function end(message?: string): void {
  flush();
  send("end", message ?? "");
}

const channel = new MessageChannel();
const hop = () =>
  new Promise<void>((resolve) => {
    channel.port1.onmessage = () => resolve();
    channel.port2.postMessage(0);
  });

// It is never answered to the end, so the server sees it close when the page dies.
const lifeline = await fetch(own("lifeline"));
Reflect.set(globalThis, Symbol.for("driftless.lifeline"), lifeline);
const [setting, requests, wasm] = await Promise.all(["setting", "requests", "guest.wasm"].map(bytes));
const { build, bundle, isProbed } = JSON.parse(new TextDecoder().decode(setting));
const [, name, version] = /(Firefox|Chrome)\/(\d+)/.exec(navigator.userAgent) ?? [];

await play({
  build,
  runtime: `${name === "Firefox" ? "firefox" : "chromium"} ${version}`,
  requests,
  wasm,
  game: own(bundle),
  root: new URL("/", import.meta.url).href,
  isProbed,
  locate: (line, column) => JSON.parse(send("locate", JSON.stringify([line, column]))) ?? undefined,
  write(frame) {
    held.push(frame.slice());
    if (frame.length < FRAME_BYTES || held.length >= MAX_HELD_FRAMES) flush();
  },
  // An unhandled rejection is reported in a task that is queued behind the first hop.
  turn: () => hop().then(hop),
  onStray(listener) {
    addEventListener("unhandledrejection", (event) => listener(event.reason, true));
    addEventListener("error", (event) => listener(event.error, false));
  },
  end,
}).catch((error) => end(`driftless: ${describe(error)}`));
