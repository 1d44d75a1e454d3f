import { faults } from "./declaration.mjs";

export default function plugin() {
  const declaration = () => ({
    /**
     * @param {Record<string, unknown>} operation
     * @param {{report: (problem: {message: string}) => void}} context
     */
    Operation(operation, context) {
      for (const message of faults(operation)) context.report({ message });
    },
  });
  return { id: "acc", rules: { oas3: { declaration } } };
}
