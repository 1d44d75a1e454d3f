// hubspec hub -- node hub.mjs PATH_TO_BAILINGHUB
//
// Calls the functions behind the hub's console and its jobs. Only MySQL is replaced, by stores.mjs.
// It needs no server and so checks none: gate a release with `hubspec adapter bailinghub`.

import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { Refused, inRepository, isDeliberate, serve } from "./protocol.mjs";
import { approvalStore, configStore, stateStore } from "./stores.mjs";

/** @typedef {import("./protocol.mjs").Args} Args */

createRequire(inRepository("package.json"))("tsx/esm/api").register();
const prepareToolProviderConfig = await load("src/core/config/config-models.ts", "prepareToolProviderConfig");
const refreshProviderSpecFor = await load("src/app/tool-specs.ts", "refreshProviderSpecFor");
const assembleToolRuntimeFor = await load("src/app/tool-assembly.ts", "assembleToolRuntimeFor");

// With no `alerts`, the hub notifies nobody, and so dials only what a case gives it.
const APP_CONFIG = { brand: { name: "hubspec" }, server: {} };
const now = () => new Date().toISOString();
const providers = configStore.toolProviders;

serve("BailingHub", "package.json", {
  "provider.set": async (args) => {
    const form = {
      name: args.provider,
      secret: args.secret,
      base_url: args.base_url,
      spec_access_policy: args.policy,
      spec_source: args.spec_url ? "url" : "inline",
      spec_url: args.spec_url,
      spec_json: args.spec,
      rate_limit_per_min: 0,
    };
    const prepared = prepareToolProviderConfig(form, await providers.get(args.provider));
    if (!prepared.ok) throw new Refused(prepared.error);
    await providers.upsert(prepared.value);
    return {};
  },

  "catalog.refresh": async (args) => {
    const provider = await providers.get(args.provider);
    // The hub applies an inline catalog when it is saved, and has nothing to refresh.
    if (provider?.spec_source === "inline") return { status: null, applied: Boolean(provider.spec_json) };
    let applied = true;
    try {
      await refreshProviderSpecFor(configStore, stateStore, null, provider, "manual", APP_CONFIG, now, sleep);
    } catch (error) {
      if (!isDeliberate(error)) throw error;
      applied = false;
    }
    return { status: (await providers.get(args.provider))?.spec_access_probe?.status, applied };
  },

  "catalog.tools": async (args) => {
    /** @type {Args[]} */
    const catalog = (await runtime(args, approvalStore()))?.catalog ?? [];
    return { tools: catalog.map(({ name, risk }) => ({ name, risk })) };
  },

  "tool.call": async (args) => {
    const approvals = approvalStore();
    const tools = await runtime(args, approvals);
    if (!tools) throw new Refused("the job has no tools");
    const { status, text, ok, governance_state: state } = await tools.invoke(args.tool, args.args);
    if (approvals.pending.length > 0) return { outcome: "approval_required" };
    if (state === "rejected_before_dispatch") throw new Refused(text);
    return { outcome: "sent", status: status || null, ok };
  },
});

/**
 * The tools that a job gets. As in the hub's engine, a job whose assembly is refused has none.
 * @param {Args} args
 * @param {ReturnType<typeof approvalStore>} approvals
 */
async function runtime(args, approvals) {
  const job = { job_id: args.job_id, client_app_id: "hubspec", metadata: { user: args.subject } };
  const source = { provider: args.provider, allow: args.scopes ?? ["*"], subject_field: "user" };
  const route = { tools: { sources: [source] } };
  const config = { ...configStore, approvals };
  try {
    const tools = await assembleToolRuntimeFor(config, stateStore, null, job, route, APP_CONFIG, now, sleep);
    if (!tools || tools === "subject_locked") return undefined;
    if (typeof tools.invoke !== "function" || !tools.catalog) giveUp("a job's tools have no invoke or no catalog");
    return tools;
  } catch (error) {
    if (!isDeliberate(error)) throw error;
    return undefined;
  }
}

/**
 * One of the hub's functions.
 * @param {string} path
 * @param {string} name
 */
async function load(path, name) {
  const module = await import(pathToFileURL(inRepository(path)).href);
  if (typeof module[name] !== "function") giveUp(`${path} exports no function ${name}`);
  return module[name];
}

/**
 * Ends the adapter. Any reply would be taken as the hub's verdict, and the hub has done nothing wrong.
 * @param {string} difference
 */
function giveUp(difference) {
  console.error(`This adapter does not fit this copy of BailingHub: ${difference}. Use hubspec adapter bailinghub.`);
  process.exit(2);
}
