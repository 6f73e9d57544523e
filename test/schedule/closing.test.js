// closeAsync waits for the calls that came before it, and for theirs, but takes no new ones.
const { setImmediate: nextTurn } = require('node:timers/promises');
const { closing, coded } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { host } = require('../support/setups');

const { VirtualMultiArray, u32 } = vma;
const keep = closing();

test('steady traffic does not keep it from closing', async () => {
  const card = rig(host);
  const array = keep(new VirtualMultiArray(u32, 1000, { cards: [card] }));
  const fates = [];
  // A visitor outlasts several requests, so one is always under way.
  async function visit(view) {
    for (let turn = 0; turn < 5; turn++) await nextTurn();
    view.set(0, 1);
  }
  async function request(count) {
    for (let n = 0; n < count; n++) {
      const call = array.mappedReadWriteAsync(fates.length, 1, visit);
      fates.push(call.catch((error) => error.code));
      await nextTurn();
    }
  }

  await request(20);
  const closed = array.closeAsync();
  await request(20);
  await closed;
  const expected = [...Array(20).fill(undefined), ...Array(20).fill('ERR_VMA_CLOSED')];
  expect(await Promise.all(fates)).toEqual(expected);
  expect(inspectCard(card).allocatedBytes).toBe(0);
});

test("an earlier visitor's own calls land, while everybody else's are refused", async () => {
  const array = keep(new VirtualMultiArray(u32, 10, { cards: [host], shared: true }));
  const witness = keep(VirtualMultiArray.attach(u32, array.share()));
  let resume;
  const gate = new Promise((resolve) => (resume = resolve));
  const visited = array.mappedReadWriteAsync(0, 1, async (view) => {
    await gate;
    await array.setAsync(1, 11);
    array.set(2, 12);
    view.set(0, 10);
  });
  array.get(9); // This starts the visitor.

  const closed = array.closeAsync();
  expect(() => array.set(3, 13)).toThrow(coded('CLOSED'));
  await expect(array.setAsync(3, 13)).rejects.toEqual(coded('CLOSED'));
  await expect(array.count(0)).rejects.toEqual(coded('CLOSED'));
  resume();
  await Promise.all([visited, closed]);
  expect([...witness.read(0, 4)]).toEqual([10, 11, 12, 0]);
});

test('what a visitor has left behind counts as new', async () => {
  const array = keep(new VirtualMultiArray(u32, 10, { cards: [host] }));
  let resume;
  const gate = new Promise((resolve) => (resume = resolve));
  let straggler;
  const lasting = array.mappedReadWriteAsync(0, 1, async () => {
    await gate;
    await straggler.catch(() => {});
  });
  await array.mappedReadWriteAsync(1, 1, () => {
    straggler = gate.then(() => array.setAsync(5, 1));
  });

  const closed = array.closeAsync();
  resume();
  await expect(straggler).rejects.toEqual(coded('CLOSED'));
  await Promise.all([lasting, closed]);
});
