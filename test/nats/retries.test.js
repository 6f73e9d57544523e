// When a client sends, and when it tries again, on a fake clock and a connection without a server.
const { struct, u32 } = require('../../dist');
const { Link } = require('../../dist/nats/client/link');
const { LogWriter } = require('../../dist/nats/client/log-writer');
const { Lookups } = require('../../dist/nats/client/lookups');
const { wholeAnswer } = require('../../dist/nats/client/queries/pieces');
const { encodeReply } = require('../../dist/nats/format/requests');
const { checkShape, schemaOf } = require('../../dist/nats/schema');
const { coded } = require('../support/helpers');

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

function linkWith(request) {
  const connection = {
    request,
    publish() {},
    subscribe() {},
    isClosed: () => false,
    isDraining: () => false,
    options: {},
  };
  const shape = checkShape(connection, { name: 'ids', codec: struct({ id: u32 }), key: 'id' });
  return new Link({ connection }, schemaOf(shape, 1), 0, 15_000, 0);
}

test('a read is answered within two seconds, though three holders stay silent', async () => {
  const request = jest.fn(async () => {
    if (request.mock.calls.length <= 3) await new Promise(() => {});
    return { data: encodeReply(link.schema, 'done', 0, Uint8Array.of(7, 0, 0, 0, 1)) };
  });
  const link = linkWith(request);
  let answer;
  link.lookUp(Uint8Array.of(7, 0, 0, 0)).then((it) => (answer = it));
  await jest.advanceTimersByTimeAsync(2000);
  expect([...answer.rows, ...answer.found]).toEqual([7, 0, 0, 0, 1]);
});

describe('lookups that are made while two requests are under way', () => {
  /** Makes one lookup in each of five turns. Gives the requests, with their keys and their ends. */
  async function lookUpInTurns() {
    const requests = [];
    const lookUp = (keys) =>
      new Promise((end) => requests.push({ keys: [...new Uint32Array(keys.slice().buffer)], end }));
    const lookups = new Lookups({ schema: linkWith(() => {}).schema, lookUp }, () => {});
    for (let key = 0; key < 5; key++) {
      lookups.add(Uint8Array.of(key, 0, 0, 0), { count: 1, resolve() {}, reject() {} });
      await jest.advanceTimersByTimeAsync(0);
    }
    expect(requests.map(({ keys }) => keys)).toEqual([[0], [1]]);
    return requests;
  }

  test('go together when one has ended', async () => {
    const requests = await lookUpInTurns();
    requests[1].end({});
    await jest.advanceTimersByTimeAsync(0);
    expect(requests[2].keys).toEqual([2, 3, 4]);
  });

  test("don't wait for a silent holder", async () => {
    const requests = await lookUpInTurns();
    await jest.advanceTimersByTimeAsync(2);
    expect(requests[2].keys).toEqual([2, 3, 4]);
  });
});

test('a query gives up when one holder after another goes', async () => {
  const gone = Object.assign(new Error('no responders'), { isNoResponders: () => true });
  const link = linkWith(async (subject) => {
    if (subject.includes('.cursor.')) throw gone;
    return { data: encodeReply(link.schema, 'more', 0, new Uint8Array(16)) };
  });
  const asking = wholeAnswer(link, new Uint8Array(), undefined);
  await expect(asking).rejects.toEqual(coded('UNAVAILABLE', /has lost 5 holders/));
});

test('a write says why the log refused it, though its last try only timed out', async () => {
  const request = jest
    .fn()
    .mockRejectedValue(Object.assign(new Error('timeout'), { name: 'TimeoutError' }))
    .mockRejectedValueOnce(new Error('Permissions Violation'));
  const sending = new LogWriter(linkWith(request)).send([{ kind: 'set', rows: new Uint8Array(4) }]);
  await Promise.all([
    expect(sending).rejects.toEqual(coded('UNAVAILABLE', /Permissions Violation/)),
    jest.advanceTimersByTimeAsync(16_000),
  ]);
});
