import * as check from './checks.ts';
import { rememberReservation, rememberStatus, rememberUser } from './facts.ts';

/**
 * Every tool has these. Once a person has taken over, the agent does nothing more. The booking system validates before it
 * writes, so a call that throws had no effect.
 */
const untilTransfer = { retryable: true, notAfter: ['transfer_to_human_agents'] } as const;

/** A reservation is read before it is cancelled or changed. */
const afterLookup = {
  ...untilTransfer,
  requires: [{ tool: 'get_reservation_details', same: 'reservation_id' }],
} as const;

/** A change returns the reservation, and later checks read that. */
const change = { ...afterLookup, remember: rememberReservation };

/** Each tool's rules. */
export const policy = {
  get_user_details: { ...untilTransfer, remember: rememberUser },
  get_reservation_details: { ...untilTransfer, remember: rememberReservation },
  get_flight_status: { ...untilTransfer, remember: rememberStatus },
  search_direct_flight: untilTransfer,
  search_onestop_flight: untilTransfer,

  book_reservation: {
    ...untilTransfer,
    requires: [{ tool: 'get_user_details', same: 'user_id' }],
    checks: [check.ownPayment, check.paymentMix, check.bookedBagFee],
    remember: rememberReservation,
  },
  cancel_reservation: { ...afterLookup, checks: [check.notFlown, check.mayCancel] },
  update_reservation_flights: { ...change, checks: [check.basicEconomyKeepsFlights, check.flownKeepsCabin] },
  update_reservation_baggages: { ...change, checks: [check.keepsBags, check.changedBagFee] },
  update_reservation_passengers: { ...change, checks: [check.keepsSeats] },

  send_certificate: { ...untilTransfer, requires: ['get_reservation_details'] },
  transfer_to_human_agents: untilTransfer,
} as const;
