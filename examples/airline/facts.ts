// What the run keeps of the tools' results, for the checks to read. Passengers' names and birthdays are not kept.

import { defineFacts, type Facts } from 'toolroute';
import type { Reservation, User } from './airline.ts';
import type { Flight } from './schemas.ts';

export const reservations = defineFacts<StoredReservation>('reservations');
export const users = defineFacts<{ membership: User['membership']; paymentIds: string[] }>('users');
export const flightStatus = defineFacts<string>('flightStatus');

/** A reservation as it was last returned. */
export interface StoredReservation extends Omit<Reservation, 'passengers'> {
  seats: number;
}

export const getFlightKey = ({ flight_number, date }: Flight): string => `${flight_number} ${date}`;

export function rememberReservation({ passengers, ...reservation }: Reservation, facts: Facts): void {
  facts(reservations).set(reservation.reservation_id, { ...reservation, seats: passengers.length });
}

export function rememberUser({ membership, payment_methods }: User, facts: Facts, input: { user_id: string }): void {
  facts(users).set(input.user_id, { membership, paymentIds: Object.keys(payment_methods) });
}

export function rememberStatus(status: string, facts: Facts, flight: Flight): void {
  facts(flightStatus).set(getFlightKey(flight), status);
}
