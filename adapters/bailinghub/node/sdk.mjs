// hubspec sdk -- node sdk.mjs PATH_TO_BAILINGHUB

import { pathToFileURL } from "node:url";
import { Refused, inRepository, isDeliberate, serve } from "./protocol.mjs";

/** @typedef {import("./protocol.mjs").Args} Args */

const sdk = await import(pathToFileURL(inRepository("sdk/node/src/index.mjs")).href);

// A function that this adapter cannot find is no defect of the SDK, so it ends the run before any case.
const FUNCTIONS = [
  "signToolCall", "verifyToolCall", "verifyCallback", "signTicket", "authzProbeResponse",
  "buildOpenApiSpec", "tool", "param", "HubClient",
];
const missing = [
  ...FUNCTIONS.filter((name) => typeof sdk[name] !== "function"),
  ...["run", "getJob", "send"].filter((name) => typeof sdk.HubClient?.prototype[name] !== "function"),
];
if (missing.length > 0) {
  console.error(`This SDK has no ${missing.join(", ")}. The adapter is for BailingHub 0.13.0.`);
  process.exit(2);
}

/** @type {Record<string, () => unknown>} */
const DECISIONS = {
  allow: () => true,
  deny: () => false,
  "deny-async": async () => false,
  throw: () => {
    throw new Error("the permission store is down");
  },
};

serve("BailingHub Node SDK", "sdk/node/package.json", {
  "call.sign": (args) => ({
    signature: sdk.signToolCall(args.secret, { ...buildCall(args), ts: args.timestamp }),
  }),
  "call.verify": (args) => ({ valid: sdk.verifyToolCall(args.secret, buildCall(args)) }),
  "callback.verify": (args) => ({
    valid: sdk.verifyCallback(args.secret, { ...getSignatureHeaders(args), rawBody: args.body }),
  }),
  "ticket.sign": (args) =>
    catchRejection(() => ({ ticket: sdk.signTicket(args.token, args.uid, { expiresAt: args.expires_at }) })),
  "authz.respond": (args) => {
    let seen = null;
    const { status, body } = sdk.authzProbeResponse(args.secret, buildCall(args), (/** @type {string} */ subject) => {
      seen = subject;
      return DECISIONS[args.authorize]();
    });
    return { status, authorized: body.authorized, seen_subject: seen };
  },
  "spec.build": ({ title, version, tools }) =>
    catchRejection(() => ({ spec: sdk.buildOpenApiSpec({ title, version, tools: tools.map(buildTool) }) })),
  "client.run": (args) =>
    callHub(args, (hub) => hub.run({ ...args, requestId: args.request_id, callbackUrl: args.callback_url })),
  "client.job": (args) => callHub(args, (hub) => hub.getJob(args.job_id)),
  "client.send": (args) => callHub(args, (hub) => hub.send({ ...args, requestId: args.request_id })),
}, { spec_fields: ["idempotent", "timeout_ms", "rate_limit", "audit_sensitive"] });

/**
 * Node gives an absent header as undefined.
 * @param {Args} args
 */
function getSignatureHeaders(args) {
  return { timestamp: args.timestamp ?? undefined, signature: args.signature ?? undefined };
}

/** @param {Args} args */
function buildCall(args) {
  const { method, path: pathWithQuery, body, subject: onBehalfOf, job_id: jobId } = args;
  return { method, pathWithQuery, body, onBehalfOf, jobId, ...getSignatureHeaders(args) };
}

/** @param {Args} asked */
function buildTool(asked) {
  return sdk.tool({
    ...asked,
    description: asked.summary,
    requiresSubject: asked.subject_required,
    confirm: asked.approval_required,
    confirmWhen: asked.approval_when,
    timeoutMs: asked.timeout_ms,
    rateLimit: asked.rate_limit,
    sensitive: asked.audit_sensitive,
    params: asked.params.map((/** @type {Args} */ param) => sdk.param(param.name, param)),
  });
}

/** @param {() => unknown} action */
function catchRejection(action) {
  try {
    return action();
  } catch (error) {
    throw isDeliberate(error) ? new Refused(error.message) : error;
  }
}

/**
 * The client reports an error status, a network failure and an invalid response alike, by rejecting.
 * @param {Args} args
 * @param {(hub: any) => Promise<unknown>} send
 */
async function callHub(args, send) {
  const hub = new sdk.HubClient({ baseUrl: args.base_url, token: args.token });
  const response = await send(hub).catch((error) => {
    throw new Refused(String(error));
  });
  return { response };
}
