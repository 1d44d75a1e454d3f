import { readFileSync } from "node:fs";
import { Ajv } from "ajv";

const schema = JSON.parse(readFileSync(new URL("declaration.schema.json", import.meta.url), "utf8"));
const validate = new Ajv({ allErrors: true, validateSchema: false, meta: false }).compile(schema);

/**
 * What is wrong with an operation's declaration.
 * @param {Record<string, unknown>} operation
 */
export function faults(operation) {
  const declaration = operation["x-agent-capability"];
  if (declaration === undefined || validate(declaration)) return [];
  return (validate.errors ?? []).map((error) => `${error.instancePath} ${error.message}`);
}
