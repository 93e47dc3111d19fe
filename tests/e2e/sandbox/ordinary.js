// @ts-check
// A server whose tools each do one ordinary thing, and fail if it does not work.

const { execFile, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const { promisify } = require("node:util");

const folder = () => fs.mkdtempSync(`${require("node:os").tmpdir()}/`);

/** @param {net.ListenOptions} address */
async function beCalledByChild(address) {
  const server = net.createServer((socket) => socket.end()).listen(address);
  await once(server, "listening");
  const bound = server.address();
  const target = typeof bound === "string" ? address : { host: address.host, port: bound?.port };
  const script = `require("net").connect(${JSON.stringify(target)}).resume()`;
  await promisify(execFile)(process.execPath, ["-e", script]).finally(() => server.close());
}

/** @type {Record<string, () => Promise<void>>} */
const tools = {
  use_socket: () => beCalledByChild({ path: `${folder()}/pipe` }),
  use_abstract_socket: () => beCalledByChild({ path: `\0${folder()}` }),
  use_own_port: () => beCalledByChild({ host: "127.0.0.1", port: 0 }),
  use_child: async () => {
    const child = spawn("sleep", ["60"], { detached: true, stdio: "ignore" });
    process.kill(-Number(child.pid));
    await once(child, "exit");
  },
};

/** @type {(method: string, params: { name: string }) => Promise<object>} */
async function answer(method, params) {
  if (method === "initialize") {
    const serverInfo = { name: "ordinary", version: "1" };
    return { result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo } };
  }
  if (method === "tools/list") {
    return { result: { tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) } };
  }
  if (method !== "tools/call") return { error: { code: -32601, message: "no such method" } };
  try {
    await tools[params.name]();
    return { result: { content: [{ type: "text", text: "done" }] } };
  } catch (error) {
    return { result: { content: [{ type: "text", text: String(error) }], isError: true } };
  }
}

require("node:readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(await answer(method, params)) }));
});
