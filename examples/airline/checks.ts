// Each check returns true, or the sentence that the model reads. One about a reservation or a user that the run has not
// read passes: it is `requires`, in policy.ts, that tells the model to read it first.

import type { ReadonlyFacts } from 'toolroute';
import { NOW } from './airline.ts';
import { flightStatus, getFlightKey, reservations, type StoredReservation, users } from './facts.ts';
import type { BagChange, Booking, Flight, FlightChange, PassengerChange } from './schemas.ts';

type Verdict = true | string;

/** `id` names a check in violations and on the dashboard. `description` states it in guidance and reports. */
export interface NamedCheck<INPUT> {
  id: string;
  description: string;
  test: (input: INPUT, facts: ReadonlyFacts) => Verdict;
}

/** A check of the reservation that a call names. */
export const defineReservationCheck = <INPUT extends { reservation_id: string }>(
  label: { id: string; description: string },
  test: (reservation: StoredReservation, input: INPUT, facts: ReadonlyFacts) => Verdict,
): NamedCheck<INPUT> => ({
  ...label,
  test(input, facts) {
    const reservation = facts(reservations).get(input.reservation_id);
    return !reservation || test(reservation, input, facts);
  },
});

const isCancelled = (flight: Flight, facts: ReadonlyFacts): boolean =>
  facts(flightStatus).get(getFlightKey(flight)) === 'cancelled';

const hasFlown = ({ flights }: StoredReservation, facts: ReadonlyFacts): boolean =>
  flights.some((flight) => flight.date < NOW.slice(0, 10) && !isCancelled(flight, facts));

export const areSame = (a: Flight[], b: Flight[]): boolean => a.map(getFlightKey).join() === b.map(getFlightKey).join();

// Cancelling

const DAY_MS = 24 * 60 * 60 * 1000;

export const notFlown = defineReservationCheck(
  { id: 'flown', description: 'no flight of the trip may have been flown' },
  (reservation, _input, facts) =>
    !hasFlown(reservation, facts) || 'Part of this trip has been flown. Offer a transfer.',
);

export const mayCancel = defineReservationCheck(
  {
    id: 'eligible',
    description:
      'the trip must be booked in the last 24 hours, in business class or insured, or have a cancelled flight',
  },
  ({ created_at, cabin, insurance, flights }, _input, facts) =>
    Date.parse(NOW) - Date.parse(created_at) <= DAY_MS ||
    cabin === 'business' ||
    insurance === 'yes' ||
    flights.some((flight) => isCancelled(flight, facts)) ||
    'This needs a booking from the last 24 hours, business class, insurance, or a flight whose status is cancelled.',
);

// Changing

export const basicEconomyKeepsFlights = defineReservationCheck<FlightChange>(
  { id: 'basic-economy', description: 'basic economy must keep its flights' },
  ({ cabin, flights }, change) =>
    cabin !== 'basic_economy' || areSame(flights, change.flights) || 'Basic economy flights cannot be changed.',
);

export const flownKeepsCabin = defineReservationCheck<FlightChange>(
  { id: 'cabin', description: 'the cabin must not change once a flight has been flown' },
  (reservation, { cabin }, facts) =>
    cabin === reservation.cabin || !hasFlown(reservation, facts) || 'The cabin is fixed once a flight has been flown.',
);

export const keepsBags = defineReservationCheck<BagChange>(
  { id: 'keep-bags', description: 'total_baggages must not decrease' },
  ({ total_baggages }, change) => change.total_baggages >= total_baggages || 'Bags can be added, but not removed.',
);

export const keepsSeats = defineReservationCheck<PassengerChange>(
  { id: 'passengers', description: 'the number of passengers must not change' },
  ({ seats }, { passengers }) => passengers.length === seats || `The number of passengers must stay at ${seats}.`,
);

// Paying

const BAG_FEE = { id: 'bag-fee', description: 'nonfree_baggages must be the number of bags beyond the free allowance' };
const FREE_BAGS = { regular: 0, silver: 1, gold: 2, basic_economy: 0, economy: 1, business: 2 };

function checkBagFee(
  trip: Pick<StoredReservation, 'user_id' | 'cabin' | 'seats' | 'total_baggages' | 'nonfree_baggages'>,
  facts: ReadonlyFacts,
): Verdict {
  const user = facts(users).get(trip.user_id);
  if (!user) return true;
  const free = trip.seats * (FREE_BAGS[user.membership] + FREE_BAGS[trip.cabin]);
  const paid = Math.max(0, trip.total_baggages - free);
  return trip.nonfree_baggages === paid || `The free allowance is ${free}, so nonfree_baggages must be ${paid}.`;
}

export const bookedBagFee: NamedCheck<Booking> = {
  ...BAG_FEE,
  test: (booking, facts) => checkBagFee({ ...booking, seats: booking.passengers.length }, facts),
};

export const changedBagFee = defineReservationCheck<BagChange>(
  BAG_FEE,
  (reservation, { total_baggages, nonfree_baggages }, facts) =>
    checkBagFee({ ...reservation, total_baggages, nonfree_baggages }, facts),
);

export function isInProfile(userId: string, paymentIds: string[], facts: ReadonlyFacts): Verdict {
  const own = facts(users).get(userId)?.paymentIds;
  return !own || paymentIds.every((id) => own.includes(id)) || "Use only the payment methods in the user's profile.";
}

const getPaymentIds = ({ payment_methods }: Booking): string[] => payment_methods.map(({ payment_id }) => payment_id);

export const ownPayment: NamedCheck<Booking> = {
  id: 'own-payment',
  description: "every payment method must be in the user's profile",
  test: (booking, facts) => isInProfile(booking.user_id, getPaymentIds(booking), facts),
};

export const paymentMix: NamedCheck<Booking> = {
  id: 'payment-mix',
  description: 'at most one certificate, one credit card and three gift cards',
  test(booking) {
    const count = (kind: string): number => getPaymentIds(booking).filter((id) => id.startsWith(kind)).length;
    return (
      (count('certificate') <= 1 && count('credit_card') <= 1 && count('gift_card') <= 3) ||
      'Use at most one certificate, one credit card and three gift cards.'
    );
  },
};
