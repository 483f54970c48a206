import { beforeEach, expect, it, vi } from 'vitest';
import { memoryStore } from './stores/memory-store.js';
import { createScriptedModel } from './support/model.js';
import { createUserMessage } from './support/sdk.js';

const createFlight = (flight_number, date = '2024-05-20') => ({ flight_number, date });
const createPassengers = (count) => Array(count).fill({ first_name: 'Test', last_name: 'Customer', dob: '1990-01-01' });
const createPayments = (...ids) => ({ payment_methods: ids.map((payment_id) => ({ payment_id, amount: 100 })) });
const TRIP = {
  user_id: 'user_1',
  origin: 'JFK',
  destination: 'SEA',
  flight_type: 'one_way',
  cabin: 'economy',
  flights: [createFlight('TR1')],
  passengers: createPassengers(1),
  insurance: 'no',
  total_baggages: 1,
  nonfree_baggages: 0,
  ...createPayments('credit_card_1'),
};

const createReservationCall = (tool, overrides = {}) => ({
  tool,
  input: { reservation_id: 'R1', payment_id: 'credit_card_1', ...overrides },
});
const readUser = { tool: 'get_user_details', input: { user_id: 'user_1' } };
const read = createReservationCall('get_reservation_details');
const cancel = createReservationCall('cancel_reservation');
const createBookingCall = (overrides) => ({ tool: 'book_reservation', input: { ...TRIP, ...overrides } });
const changeFlights = (flights, overrides = {}) =>
  createReservationCall('update_reservation_flights', { cabin: 'economy', flights, ...overrides });
const changeBags = (total_baggages, nonfree_baggages) =>
  createReservationCall('update_reservation_baggages', { total_baggages, nonfree_baggages });
const changePassengers = (count) =>
  createReservationCall('update_reservation_passengers', { passengers: createPassengers(count) });
const createSearchCall = (tool, destination) => ({ tool, input: { origin: 'JFK', destination, date: '2024-05-21' } });
const sendCertificate = (amount) => ({ tool: 'send_certificate', input: { user_id: 'user_1', amount } });

let airline;
let router;
let reply;

beforeEach(async () => {
  vi.resetModules();
  airline = await import('../examples/airline/airline.js');
  ({ router, reply } = await import('../examples/airline/agent.js'));
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  return () => warn.mockRestore();
});

/** Makes one request for each call or list of calls, with a store. Resolves to the rules that each broke, and whether it changed any data. */
async function runChat(...calls) {
  const createRun = vi.spyOn(router, 'createRun');
  const store = memoryStore();
  const listRecords = () => [...airline.reservations.values(), ...airline.users.values()];
  const outcomes: object[] = [];
  let messages: any[] = [];
  for (const call of calls) {
    const before = listRecords();
    ({ messages } = await reply(createScriptedModel([call].flat()), [...messages, createUserMessage('Yes.')], {
      id: 'chat',
      store,
    }));
    const { violations } = createRun.mock.results.at(-1)?.value ?? {};
    outcomes.push({
      brokenRules: violations.flatMap(({ rules }) => rules.map(({ id }) => id)),
      hasWritten: listRecords().some((row) => !before.includes(row)),
    });
  }
  return Object.assign(outcomes, { stored: store.values.get('chat') });
}

const RAN = { brokenRules: [], hasWritten: true };
const createRefusedResult = (...brokenRules) => ({ brokenRules, hasWritten: false });
const createWarnedResult = (...brokenRules) => ({ brokenRules, hasWritten: true });

const pastTrip = { flights: [createFlight('TR1', '2024-05-14')] };
const basic = { cabin: 'basic_economy' };

it.each([
  ['cancel an old economy booking', {}, cancel, createRefusedResult('eligible')],
  ['cancel after exactly 24 hours', { created_at: '2024-05-14T15:00:00' }, cancel, RAN],
  ['cancel a second later', { created_at: '2024-05-14T14:59:59' }, cancel, createRefusedResult('eligible')],
  ['cancel business class', { cabin: 'business' }, cancel, RAN],
  ['cancel an insured trip', { insurance: 'yes' }, cancel, RAN],
  ['cancel a trip that was flown', { insurance: 'yes', ...pastTrip }, cancel, createRefusedResult('flown')],
  ['move an economy flight', {}, changeFlights([createFlight('TR1', '2024-05-21')]), RAN],
  [
    'move a basic economy flight',
    basic,
    changeFlights([createFlight('TR1', '2024-05-21')], basic),
    createRefusedResult('basic-economy'),
  ],
  ['upgrade basic economy', basic, changeFlights(TRIP.flights), RAN],
  [
    'upgrade after a flight',
    pastTrip,
    changeFlights(pastTrip.flights, { cabin: 'business' }),
    createRefusedResult('cabin'),
  ],
  ['add a paid bag', {}, changeBags(2, 1), RAN],
  ['add a bag for nothing', {}, changeBags(2, 0), createRefusedResult('bag-fee')],
  ['remove a bag', {}, changeBags(0, 0), createRefusedResult('keep-bags')],
  ['rename a passenger', {}, changePassengers(1), RAN],
  ['add a passenger', {}, changePassengers(2), createRefusedResult('passengers')],
  ['book with a card and a certificate', {}, createBookingCall(createPayments('credit_card_1', 'certificate_1')), RAN],
  [
    "book with another's card",
    {},
    createBookingCall(createPayments('credit_card_9')),
    createRefusedResult('own-payment'),
  ],
  [
    'book with two cards',
    {},
    createBookingCall(createPayments('credit_card_1', 'credit_card_2')),
    createRefusedResult('payment-mix'),
  ],
  ['charge for a free bag', {}, createBookingCall({ nonfree_baggages: 1 }), createRefusedResult('bag-fee')],
  ['book for five', {}, createBookingCall({ passengers: createPassengers(5), total_baggages: 5 }), RAN],
  ['book for six', {}, createBookingCall({ passengers: createPassengers(6) }), createWarnedResult('party-size')],
  [
    'change on a certificate',
    {},
    changeFlights(TRIP.flights, { payment_id: 'certificate_1' }),
    createWarnedResult('change-payment'),
  ],
  [
    "change on another's card",
    {},
    changeFlights(TRIP.flights, { payment_id: 'credit_card_9' }),
    createWarnedResult('change-payment'),
  ],
  ['compensate an insured traveller', { insurance: 'yes' }, sendCertificate(100), RAN],
  ['compensate too much', { insurance: 'yes' }, sendCertificate(200), createWarnedResult('compensation')],
  ['compensate a regular member in economy', {}, sendCertificate(100), createWarnedResult('compensation')],
  ['compensate for a delay, with no change', { insurance: 'yes' }, sendCertificate(50), createWarnedResult('delay')],
])('%s', async (_name, reservation, call, outcome) => {
  airline.change('R1', reservation);
  expect((await runChat(readUser, read, call)).at(-1)).toEqual(outcome);
});

it('reads before it writes, and does nothing after a transfer', async () => {
  const transfer = { tool: 'transfer_to_human_agents', input: { summary: 'Wants a manager.' } };
  const outcomes = await runChat(
    changePassengers(1),
    createBookingCall({}),
    sendCertificate(100),
    read,
    transfer,
    changePassengers(1),
  );
  expect([...outcomes.slice(0, 3), outcomes[5]]).toEqual([
    createRefusedResult('update_reservation_passengers.requires.get_reservation_details'),
    createRefusedResult('book_reservation.requires.get_user_details'),
    createRefusedResult('send_certificate.requires.get_reservation_details', 'compensation'),
    createRefusedResult('update_reservation_passengers.notAfter.transfer_to_human_agents'),
  ]);
});

it('cancels once it has seen that the airline cancelled a flight', async () => {
  const flight = createFlight('TR2', '2024-05-14');
  airline.change('R1', { flights: [flight] });
  const [, before, , after] = await runChat(read, cancel, { tool: 'get_flight_status', input: flight }, cancel);
  expect([before, after]).toEqual([createRefusedResult('flown', 'eligible'), RAN]);
});

it('uses the reservation that a change returned', async () => {
  const outcomes = await runChat(
    readUser,
    read,
    changeFlights(TRIP.flights, { cabin: 'business' }),
    changeBags(2, 1),
    changeBags(2, 0),
  );
  expect(outcomes.slice(2)).toEqual([RAN, createRefusedResult('bag-fee'), RAN]);
});

it('learns from searches where a flight goes', async () => {
  const searches = [createSearchCall('search_direct_flight', 'ORD'), createSearchCall('search_onestop_flight', 'SEA')];
  const outcomes = await runChat(
    read,
    ...searches,
    changeFlights([createFlight('TR2'), createFlight('TR3')]),
    changeFlights([createFlight('TR2')]),
  );
  expect(outcomes.slice(3)).toEqual([RAN, createWarnedResult('same-trip')]);
});

it('books no flight that it has seen is not available', async () => {
  const flight = createFlight('TR1', '2024-05-14');
  const statuses = [flight, createFlight('TR1')].map((input) => ({ tool: 'get_flight_status', input }));
  const outcomes = await runChat(readUser, statuses, createBookingCall({}), createBookingCall({ flights: [flight] }));
  expect(outcomes.slice(2)).toEqual([RAN, createWarnedResult('bookable')]);
});

it('reports a change or a booking that the user has had no chance to agree to', async () => {
  const outcomes = await runChat([read, changePassengers(1)], changePassengers(1), [
    readUser,
    createSearchCall('search_direct_flight', 'SEA'),
    createBookingCall({}),
  ]);
  expect([...outcomes]).toEqual([createWarnedResult('answered'), RAN, createWarnedResult('answered')]);
});

it('compensates for a delay after a cancellation', async () => {
  airline.change('R1', { insurance: 'yes' });
  expect((await runChat(read, cancel, sendCertificate(50))).slice(1)).toEqual([RAN, RAN]);
});

it("stores no passenger's name or birthday", async () => {
  const { stored } = await runChat(readUser, read, changePassengers(1), createBookingCall({}));
  expect(stored).toContain('economy');
  expect(stored).not.toMatch(/Customer|1990-01-01/);
});
