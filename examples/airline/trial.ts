// More rules, on trial: each is in warn mode, so a call that breaks one is reported and runs.

import { defineFacts, type Facts, type PolicyTool } from 'toolroute';
import type { Leg } from './airline.ts';
import { areSame, defineReservationCheck, isInProfile, type NamedCheck } from './checks.ts';
import { flightStatus, getFlightKey, reservations, users } from './facts.ts';
import type { policy } from './policy.ts';
import type { Booking, Certificate, FlightChange } from './schemas.ts';

const routes = defineFacts<{ origin: string; destination: string }>('routes');

function rememberRoutes(found: Leg[] | Leg[][], facts: Facts): void {
  for (const { flight_number, origin, destination } of found.flat()) {
    facts(routes).set(flight_number, { origin, destination });
  }
}

const fivePassengers: NamedCheck<Booking> = {
  id: 'party-size',
  description: 'at most five passengers',
  test: ({ passengers }) => passengers.length <= 5 || 'A reservation has at most five passengers.',
};

const bookable: NamedCheck<Booking> = {
  id: 'bookable',
  description: 'each flight whose status is known must be available',
  test: ({ flights }, facts) =>
    flights.every((flight) => (facts(flightStatus).get(getFlightKey(flight)) ?? 'available') === 'available') ||
    'Only a flight whose status is available can be booked.',
};

const sameTrip = defineReservationCheck<FlightChange>(
  { id: 'same-trip', description: 'the origin, the destination and the kind of trip must not change' },
  (reservation, { flights }, facts) => {
    if (areSame(flights, reservation.flights)) return true;
    const { origin, destination, flight_type } = reservation;
    const legs = flights.map(
      ({ flight_number }) =>
        reservation.flights.find((leg) => leg.flight_number === flight_number) ?? facts(routes).get(flight_number),
    );
    if (legs.includes(undefined)) return true;
    const isSameTrip =
      legs[0]?.origin === origin &&
      legs.some((leg) => leg?.destination === destination) &&
      legs.at(-1)?.destination === (flight_type === 'round_trip' ? origin : destination);
    return isSameTrip || `The trip must stay a ${flight_type} from ${origin} to ${destination}.`;
  },
);

const changePayment = defineReservationCheck<FlightChange>(
  { id: 'change-payment', description: 'the change must be paid with a credit card or gift card from the profile' },
  ({ user_id }, { payment_id }, facts) =>
    payment_id.startsWith('certificate')
      ? 'Pay for a change with a credit card or a gift card.'
      : isInProfile(user_id, [payment_id], facts),
);

/** A certificate names no reservation, so it has to suit one of those that were read. */
const compensation: NamedCheck<Certificate> = {
  id: 'compensation',
  description: 'only for a silver, gold, insured or business traveller, at $50 or $100 a passenger',
  test({ user_id, amount }, facts) {
    const mayBeMember = facts(users).get(user_id)?.membership !== 'regular';
    const isDue = [...facts(reservations).values()]
      .filter((trip) => trip.user_id === user_id)
      .filter(({ insurance, cabin }) => mayBeMember || insurance === 'yes' || cabin === 'business')
      .some(({ seats }) => amount === 50 * seats || amount === 100 * seats);
    return isDue || 'Only silver, gold, insured or business travellers get one, of $50 or $100 for each passenger.';
  },
};

// The user has to agree to the details. A guard can't read a yes, but there was none if they have not spoken since.
const answer = { id: 'answered', tool: '<user>', mode: 'warn' } as const;
const sinceSearch = { ...answer, since: ['search_direct_flight', 'search_onestop_flight'] };
const sinceRead = { ...answer, since: [{ tool: 'get_reservation_details', same: 'reservation_id' }] };

type Rules = Pick<PolicyTool, 'requires' | 'checks' | 'remember' | 'cases'>;

// To turn one on, take away its `mode`.
const trial: Partial<Record<keyof typeof policy, Rules>> = {
  search_direct_flight: { remember: rememberRoutes },
  search_onestop_flight: { remember: rememberRoutes },
  book_reservation: {
    requires: [sinceSearch],
    checks: [
      { ...fivePassengers, mode: 'warn' },
      { ...bookable, mode: 'warn' },
    ],
  },
  cancel_reservation: { requires: [sinceRead] },
  update_reservation_baggages: { requires: [sinceRead] },
  update_reservation_passengers: { requires: [sinceRead] },
  update_reservation_flights: {
    requires: [sinceRead],
    checks: [
      { ...sameTrip, mode: 'warn' },
      { ...changePayment, mode: 'warn' },
    ],
  },
  send_certificate: {
    checks: [{ ...compensation, mode: 'warn' }],
    cases: {
      // A cancelled flight earns $100 a passenger, so any other amount is for a delay.
      delay: {
        when: ({ amount }: Certificate) => amount % 100 !== 0,
        requires: [{ id: 'delay', anyOf: ['update_reservation_flights', 'cancel_reservation'], mode: 'warn' }],
      },
    },
  },
};

/** A tool with the rules on trial beside its own. */
export function withTrial<TOOL extends Rules & { name: keyof typeof policy }>(tool: TOOL): TOOL {
  const overrides = trial[tool.name];
  return {
    ...tool,
    ...overrides,
    requires: [...(tool.requires ?? []), ...(overrides?.requires ?? [])],
    checks: [...(tool.checks ?? []), ...(overrides?.checks ?? [])],
  };
}
