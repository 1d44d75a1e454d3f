// hubspec sdk -- node mcp.mjs PATH_TO_BAILINGHUB_MCP_SERVER
//
// Calls the client behind the MCP tools `submit_governed_job` and `get_governed_job`.

import { pathToFileURL } from "node:url";
import { Refused, Unsupported, inRepository, isDeliberate, serve } from "./protocol.mjs";

/** @typedef {import("./protocol.mjs").Args} Args */

const { BailingHubClient, BailingHubClientError } = await import(pathToFileURL(inRepository("dist/client.js")).href);
const { loadConfig } = await import(pathToFileURL(inRepository("dist/config.js")).href);

serve("BailingHub MCP server", "package.json", {
  "client.run": (args) => {
    if (args.metadata || args.callback_url) throw new Unsupported("submitJob takes no metadata or callback URL");
    return callHub(args, (client) => client.submitJob(args.request_id, args.input));
  },
  "client.job": (args) => callHub(args, (client) => client.getJob(args.job_id)),
});

/**
 * The server's configuration always needs a route, which `client.job` neither has nor uses.
 * @param {Args} args
 * @param {(client: any) => Promise<unknown>} send
 */
async function callHub({ base_url, token, route = "unused" }, send) {
  const config = loadConfig({ BAILINGHUB_BASE_URL: base_url, BAILINGHUB_CLIENT_TOKEN: token, BAILINGHUB_ROUTE: route });
  try {
    return { response: await send(new BailingHubClient(config)) };
  } catch (error) {
    throw isDeliberate(error) || error instanceof BailingHubClientError ? new Refused(String(error)) : error;
  }
}
