// When a client tries again, on a fake clock and a connection without a server.
const { struct, u32 } = require('../../dist');
const { Link } = require('../../dist/nats/client/link');
const { LogWriter } = require('../../dist/nats/client/log-writer');
const { encodeReply } = require('../../dist/nats/format/requests');
const { checkShape, schemaOf } = require('../../dist/nats/schema');
const { coded } = require('../support/helpers');

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

function linkWith(request) {
  const connection = { request, subscribe() {}, isClosed: () => false, options: {} };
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
