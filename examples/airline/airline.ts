// Sample data, in place of your booking system. It knows nothing of the policy, and does whatever it is asked.

import type { Booking, Certificate, Flight, Search } from './schemas.ts';

/** The day on which the sample data is set. */
export const NOW = '2024-05-15T15:00:00';

export interface User {
  membership: 'regular' | 'silver' | 'gold';
  payment_methods: Record<string, { amount?: number }>;
}

export interface Leg extends Flight {
  origin: string;
  destination: string;
}

export interface Reservation extends Booking {
  reservation_id: string;
  flights: Leg[];
  created_at: string;
  status?: 'cancelled';
}

const timetable = [
  { flight_number: 'TR1', origin: 'JFK', destination: 'SEA' },
  { flight_number: 'TR2', origin: 'JFK', destination: 'ORD' },
  { flight_number: 'TR3', origin: 'ORD', destination: 'SEA' },
  { flight_number: 'TR4', origin: 'SEA', destination: 'JFK' },
];

export const users = new Map<string, User>([
  [
    'user_1',
    {
      membership: 'regular',
      payment_methods: { credit_card_1: {}, credit_card_2: {}, certificate_1: { amount: 100 } },
    },
  ],
]);

export const reservations = new Map<string, Reservation>();

export function get<ROW>(table: Map<string, ROW>, id: string): ROW {
  const row = table.get(id);
  if (!row) throw new Error(`'${id}' was not found.`);
  return row;
}

export function getLeg({ flight_number, date }: Flight): Leg {
  const route = timetable.find((row) => row.flight_number === flight_number);
  if (!route) throw new Error(`There is no flight '${flight_number}'.`);
  return { ...route, date };
}

export function getFlightStatus({ flight_number, date }: Flight): string {
  if (flight_number === 'TR2' && date === '2024-05-14') return 'cancelled';
  return date < NOW.slice(0, 10) ? 'landed' : 'available';
}

const findDepartures = (origin: string, date: string): Leg[] =>
  timetable.filter((row) => row.origin === origin).map((row) => ({ ...row, date }));

export const findDirectFlights = ({ origin, destination, date }: Search): Leg[] =>
  findDepartures(origin, date).filter((leg) => leg.destination === destination);

export const findOneStopFlights = (search: Search): Leg[][] =>
  findDepartures(search.origin, search.date).flatMap((first) =>
    findDirectFlights({ ...search, origin: first.destination }).map((second) => [first, second]),
  );

export function book(booking: Booking, created_at: string = NOW): Reservation {
  const reservation_id = `R${reservations.size + 1}`;
  const reservation = { ...booking, reservation_id, flights: booking.flights.map(getLeg), created_at };
  reservations.set(reservation_id, reservation);
  return reservation;
}

export function change(id: string, fields: Partial<Reservation>): Reservation {
  const reservation = { ...get(reservations, id), ...fields };
  reservations.set(id, reservation);
  return reservation;
}

export function addCertificate({ user_id, amount }: Certificate): string {
  const user = get(users, user_id);
  const id = `certificate_${Object.keys(user.payment_methods).length + 1}`;
  users.set(user_id, { ...user, payment_methods: { ...user.payment_methods, [id]: { amount } } });
  return id;
}

book(
  {
    user_id: 'user_1',
    origin: 'JFK',
    destination: 'SEA',
    flight_type: 'one_way',
    cabin: 'economy',
    flights: [{ flight_number: 'TR1', date: '2024-05-20' }],
    passengers: [{ first_name: 'Test', last_name: 'Customer', dob: '1990-01-01' }],
    payment_methods: [{ payment_id: 'credit_card_1', amount: 200 }],
    insurance: 'no',
    total_baggages: 1,
    nonfree_baggages: 0,
  },
  '2024-05-01T09:00:00',
);
