// In-memory stand-ins for the hub's MySQL tables. They keep rows, and count calls.

/** @typedef {Record<string, any>} Row */
/** @typedef {(job: string, tool: string, hash: string, ...rest: any[]) => Promise<unknown>} JournalMethod */

/** @type {Map<string, Row>} */
const providers = new Map();
/** @type {Map<string, Row>} */
const journal = new Map();
/** @type {Map<string, number[]>} */
const windows = new Map();

export const stateStore = { appendAudit: async () => {} };

export const configStore = {
  alertRules: { matching: async () => [] },
  rateLimits: { consume },
  toolProviders: {
    get: async (/** @type {string} */ name) => providers.get(name),
    upsert: async (/** @type {Row} */ provider) => providers.set(provider.name, provider),
    updateSpecAccessProbe: async (/** @type {string} */ name, /** @type {Row} */ probe) =>
      providers.set(name, { ...providers.get(name), spec_access_probe: probe }),
  },
  /** @type {Record<string, JournalMethod>} */
  toolCalls: {
    get: async (...call) => journal.get(key(call)),
    reserve: async (job, tool, _scope, hash, idempotencyKey) => {
      const call = [job, tool, hash];
      const inserted = !journal.has(key(call));
      if (inserted) update(call, { state: "dispatching", idempotencyKey });
      return { inserted, entry: journal.get(key(call)) };
    },
    recordResponse: async (job, tool, hash, response) =>
      update([job, tool, hash], { state: "response_recorded", ...response }),
    complete: async (...call) => update(call, { state: "completed" }),
    markUncertain: async (job, tool, hash, error) => update([job, tool, hash], { state: "uncertain", error }),
  },
};

/** The approvals that one call asks for. Nobody ever grants one. */
export function approvalStore() {
  /** @type {Row[]} */
  const pending = [];
  return {
    pending,
    create: async (/** @type {Row} */ approval) => pending.push(approval),
    find: async () => null,
    approvedUnusedForJob: async () => [],
  };
}

/**
 * Counts a call, and says whether it is over the limit. A limit of 0 is none.
 * @param {string} bucket
 * @param {number} limit
 * @param {number} seconds
 */
async function consume(bucket, limit, seconds) {
  if (!limit) return false;
  const recent = (windows.get(bucket) ?? []).filter((at) => Date.now() - at < seconds * 1000);
  if (recent.length >= limit) return true;
  windows.set(bucket, [...recent, Date.now()]);
  return false;
}

/** @param {unknown[]} call */
function key(call) {
  return JSON.stringify(call);
}

/**
 * @param {unknown[]} call
 * @param {Row} fields
 */
function update(call, fields) {
  journal.set(key(call), { ...journal.get(key(call)), ...fields });
}
