import { createPolicy, ToolRouteViolation } from '../../src/core.js';

export const CONTACT_SOURCE = { tool: 'searchContacts', path: 'output.*.email' };

/** An inbox agent whose `send` has one provenance rule. */
export const createSendPolicy = (rule = {}, otherTools = []) =>
  createPolicy(
    [
      { name: 'searchContacts' },
      { name: 'readMessage' },
      { name: 'send', provenance: [{ fields: ['to', 'cc'], from: ['<user>', CONTACT_SOURCE], ...rule }] },
      ...otherTools,
    ],
    { strictMode: true, onViolation() {}, warn() {} },
  );

/** Makes a call in a step of its own, or in `step`. */
export async function isAllowed(run, input, tool = 'send', step = run.step()) {
  try {
    return await step.call(tool, input, () => true);
  } catch (error) {
    if (error instanceof ToolRouteViolation) return false;
    throw error;
  }
}

export const recordResult = (run, tool, output, input = {}) => run.step().call(tool, input, () => output);

/** The run as a later request has it, with no messages. */
export const reloadRun = (policy, run) => policy.createRun({ state: JSON.parse(JSON.stringify(run.snapshot())) });
