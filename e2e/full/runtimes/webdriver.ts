// Drives WebKitGTK, which has Safari's engine. Playwright can drive only its own build of WebKit.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { vi } from "vitest";
import { scratchFolder } from "../../support/server.js";

export interface Browser {
  open(url: string): Promise<unknown>;
  /** Runs the body of an async function in the page, and gives what it returns. */
  evaluate(body: string): Promise<unknown>;
  stop(): Promise<void>;
}

/** The driver does not say which port it took when it is given 0. */
async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export async function startWebKit(): Promise<Browser> {
  const port = await freePort();
  // In a group of its own, so that the display and the browser end with it.
  const child = spawn("xvfb-run", ["--auto-servernum", "WebKitWebDriver", "--host=127.0.0.1", `--port=${port}`], {
    env: { ...process.env, HOME: scratchFolder(), NO_AT_BRIDGE: "1", WEBKIT_DISABLE_COMPOSITING_MODE: "1" },
    stdio: "ignore",
    detached: true,
  });
  await once(child, "spawn");
  const closed = once(child, "close");
  async function stop() {
    process.kill(-(child.pid as number));
    await closed;
  }
  async function post(path: string, body: object) {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, { method: "POST", body: JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`WebKit refused ${path}: ${value.error}: ${value.message}`);
    return value;
  }
  try {
    await vi.waitFor(() => fetch(`http://127.0.0.1:${port}/status`), { timeout: 30_000 });
    const { sessionId } = await post("/session", { capabilities: { alwaysMatch: { timeouts: { script: 100_000 } } } });
    return {
      open: (url) => post(`/session/${sessionId}/url`, { url }),
      evaluate: (body) =>
        post(`/session/${sessionId}/execute/sync`, { script: `return (async () => {${body}})()`, args: [] }),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
