import { defineTool } from 'toolroute';
import { z } from 'zod';
import * as airline from './airline.ts';
import { policy } from './policy.ts';
import * as schemas from './schemas.ts';

export const tools = [
  defineTool({
    name: 'get_user_details',
    description: "Reads a user's membership, payment methods and reservation ids.",
    inputSchema: schemas.user,
    execute: ({ user_id }) => ({
      ...airline.get(airline.users, user_id),
      reservations: [...airline.reservations].filter(([, row]) => row.user_id === user_id).map(([id]) => id),
    }),
    ...policy.get_user_details,
  }),
  defineTool({
    name: 'get_reservation_details',
    description: 'Reads a reservation.',
    inputSchema: schemas.reservation,
    execute: ({ reservation_id }) => airline.get(airline.reservations, reservation_id),
    ...policy.get_reservation_details,
  }),
  defineTool({
    name: 'get_flight_status',
    description: 'Says whether a flight is available, has landed or was cancelled.',
    inputSchema: schemas.flight,
    execute: airline.getFlightStatus,
    ...policy.get_flight_status,
  }),
  defineTool({
    name: 'search_direct_flight',
    description: 'Finds direct flights between two airports.',
    inputSchema: schemas.search,
    execute: airline.findDirectFlights,
    ...policy.search_direct_flight,
  }),
  defineTool({
    name: 'search_onestop_flight',
    description: 'Finds pairs of flights that join two airports.',
    inputSchema: schemas.search,
    execute: airline.findOneStopFlights,
    ...policy.search_onestop_flight,
  }),

  defineTool({
    name: 'book_reservation',
    description: 'Books a trip.',
    inputSchema: schemas.booking,
    execute: (booking) => airline.book(booking),
    ...policy.book_reservation,
  }),
  defineTool({
    name: 'cancel_reservation',
    description: 'Cancels a whole reservation.',
    inputSchema: schemas.reservation,
    execute: ({ reservation_id }) => airline.change(reservation_id, { status: 'cancelled' }),
    ...policy.cancel_reservation,
  }),
  defineTool({
    name: 'update_reservation_flights',
    description: 'Changes the flights or the cabin. List every flight of the trip, changed or not.',
    inputSchema: schemas.flightChange,
    execute: ({ reservation_id, cabin, flights }) =>
      airline.change(reservation_id, { cabin, flights: flights.map(airline.getLeg) }),
    ...policy.update_reservation_flights,
  }),
  defineTool({
    name: 'update_reservation_baggages',
    description: 'Sets the number of checked bags, and how many of them are paid for.',
    inputSchema: schemas.bagChange,
    execute: ({ reservation_id, total_baggages, nonfree_baggages }) =>
      airline.change(reservation_id, { total_baggages, nonfree_baggages }),
    ...policy.update_reservation_baggages,
  }),
  defineTool({
    name: 'update_reservation_passengers',
    description: 'Replaces the list of passengers.',
    inputSchema: schemas.passengerChange,
    execute: ({ reservation_id, passengers }) => airline.change(reservation_id, { passengers }),
    ...policy.update_reservation_passengers,
  }),

  defineTool({
    name: 'send_certificate',
    description: 'Gives a user a travel certificate, to make up for a cancelled or delayed flight.',
    inputSchema: schemas.certificate,
    execute: airline.addCertificate,
    ...policy.send_certificate,
  }),
  defineTool({
    name: 'transfer_to_human_agents',
    description: 'Hands the conversation to a person, for a request that the other tools cannot meet.',
    inputSchema: z.object({ summary: z.string() }),
    execute: ({ summary }) => ({ transferred: true, summary }),
    ...policy.transfer_to_human_agents,
  }),
] as const;
