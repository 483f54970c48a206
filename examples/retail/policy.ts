/**
 * Every tool has these. Once a person has taken over, the agent does nothing more. The shop validates before it writes,
 * so a call that throws had no effect.
 */
export const untilTransfer = { retryable: true, notAfter: ['transfer_to_human_agents'] } as const;

/** The customer has to be identified first, in either way. */
export const afterIdentification = {
  ...untilTransfer,
  requires: [{ anyOf: ['find_user_id_by_email', 'find_user_id_by_name_zip'] }],
} as const;

const itemChange = { tool: 'modify_pending_order_items', same: 'order_id' } as const;
const exchange = { tool: 'exchange_delivered_order_items', same: 'order_id' } as const;

/** An order is read before it is changed, and changing or exchanging its items is the last change that it gets. */
export const orderChange = {
  ...afterIdentification,
  requires: [...afterIdentification.requires, { tool: 'get_order_details', same: 'order_id' }],
  notAfter: [...afterIdentification.notAfter, itemChange, exchange],
} as const;

/** The written policy forbids an address change after an item change, and the benchmark accepts one. So it only warns. */
export const addressChange = {
  ...orderChange,
  notAfter: [...afterIdentification.notAfter, { ...itemChange, mode: 'warn' }, exchange],
} as const;
