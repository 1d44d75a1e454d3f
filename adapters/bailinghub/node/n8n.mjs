// hubspec sdk -- node n8n.mjs PATH_TO_N8N_NODES_BAILINGHUB
//
// Executes the compiled node with n8n's own HTTP helper, which decides how redirects are handled.
// The packages `n8n-workflow` and `@n8n/backend-network` must resolve from the node's directory.

import { createRequire } from "node:module";
import { Refused, Unsupported, inRepository, serve } from "./protocol.mjs";

/** @typedef {import("./protocol.mjs").Args} Args */

const loadModule = createRequire(inRepository("package.json"));
const { NodeOperationError } = loadModule("n8n-workflow");
// The main module of the package does not export the function behind `helpers.httpRequest`.
const { httpRequest } = createRequire(loadModule.resolve("@n8n/backend-network"))("./http/axios/request.js");
const { BailingHub } = loadModule("./dist/nodes/BailingHub/BailingHub.node.js");

serve("BailingHub n8n node", "package.json", {
  "client.run": (args) => {
    if (args.metadata || args.callback_url) throw new Unsupported("the node takes no metadata or callback URL");
    return executeNode(args, { operation: "submit", requestId: args.request_id, route: args.route, input: args.input });
  },
  "client.job": (args) => executeNode(args, { operation: "get", jobId: args.job_id }),
});

/**
 * Executes the node on one input item.
 * @param {Args} args
 * @param {Args} parameters the node's parameters, by name
 */
async function executeNode(args, parameters) {
  const context = {
    getInputData: () => [{ json: {} }],
    getCredentials: async () => ({ baseUrl: args.base_url, clientToken: args.token }),
    getNode: () => ({ name: "BailingHub", type: "bailingHub", typeVersion: 1, parameters }),
    getNodeParameter: (/** @type {string} */ name) => parameters[name],
    continueOnFail: () => false,
    helpers: { httpRequest },
  };
  try {
    const [[item]] = await new BailingHub().execute.call(context);
    return { response: item.json };
  } catch (error) {
    throw error instanceof NodeOperationError ? new Refused(String(error)) : error;
  }
}
