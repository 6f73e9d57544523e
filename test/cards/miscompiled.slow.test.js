// A card whose compiler spoils a built-in program costs no data.
const { closing, coded, range } = require('../support/helpers');
const { miscompile, rig, vma } = require('../support/rig');
const { host, onOneOpenClCard } = require('../support/setups');
const { descriptionOf } = require('../../dist/cards/card');
const { doctor } = require('../../dist/cli/commands/doctor');
const { ProgramFamily } = require('../../dist/job/programs/program');
const { counting } = require('../../dist/ops/count/count');

const { VirtualMultiArray, GraphicsCardSupplyDepot, profile, u32 } = vma;
const keep = closing();
const VALUES = range(500, (i) => (i * 7919) % 101);

let warn;
beforeEach(() => (warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {})));
afterEach(() => jest.restoreAllMocks());

const warningAbout = (program) => [
  expect.stringContaining(`miscompiles the ${program} kernels`),
  { code: 'VMA_MISCOMPILED' },
];
const refusalOn = (card) =>
  expect.objectContaining({
    code: 'ERR_VMA_UNSUPPORTED',
    message: expect.stringContaining(descriptionOf(card).driver),
  });

function faulty(real, fault) {
  const card = rig(real);
  miscompile(card, fault);
  return card;
}

const WRONG_COUNT = { right: 'count += popcount(', wrong: 'count += 1 + popcount(' };

/** `call` gives what the host card's array gives, and leaves what it leaves. */
const FAULTS = [
  { program: 'count', ...WRONG_COUNT, call: (array) => array.count({ gt: 50 }) },
  {
    program: 'addMany',
    right: '(element + field.offset), (uint)delta)',
    wrong: '(element + field.offset), 0U)',
    call: (array) => array.addMany([3, 3, 499], 5),
  },
  {
    program: 'sort',
    right: 'positions[position] = position;',
    wrong: 'positions[position] = position / 2;',
    call: (array) => array.sort(),
  },
];

onOneOpenClCard('a storage kernel that is wrong', ([real]) => {
  test('when optimized is used unoptimized, with one warning', () => {
    const cards = [faulty(real, {})];
    for (const value of [7, 8]) {
      const array = keep(new VirtualMultiArray(u32, 500, { cards }));
      array.fill(value);
      expect([...array.read(0, 500)]).toEqual(range(500, () => value));
    }
    expect(warn.mock.calls).toEqual([warningAbout('storage')]);
  });

  test('always keeps every array off the card', () => {
    const card = faulty(real, { alsoUnoptimized: true });
    for (const cards of [[card], [host, card]]) {
      expect(() => new VirtualMultiArray(u32, 500, { cards })).toThrow(refusalOn(card));
    }
    expect(warn).not.toHaveBeenCalled();
  });
});

onOneOpenClCard('a miscompiled program', ([real]) => {
  const make = (cards) => keep(VirtualMultiArray.from(u32, VALUES, { cards, pageSize: 50 }));

  describe.each(FAULTS)('of $program', ({ program, right, wrong, call }) => {
    test('is built again without the optimizer, with one warning', async () => {
      const [array, reference] = [make([faulty(real, { right, wrong })]), make([host])];
      for (let round = 0; round < 2; round++) {
        expect(await call(array)).toEqual(await call(reference));
        expect([...array]).toEqual([...reference]);
      }
      expect(warn.mock.calls).toEqual([warningAbout(program)]);
    });

    test('is refused if that does not help, and no card has changed', async () => {
      const card = faulty(real, { right, wrong, alsoUnoptimized: true });
      for (const array of [make([card]), make([host, card])]) {
        await expect(call(array)).rejects.toEqual(refusalOn(card));
        expect([...array.read(0, VALUES.length)]).toEqual(VALUES);
      }
      expect(warn).not.toHaveBeenCalled();
    });
  });

  test('leaves the other programs in use', async () => {
    const array = make([faulty(real, { ...WRONG_COUNT, alsoUnoptimized: true })]);
    await expect(array.count(0)).rejects.toEqual(coded('UNSUPPORTED', /count/));
    await array.addMany([0], 9);
    expect(array.get(0)).toBe(9);
  });

  test.each([
    ['ok', { right: 'in no program' }, /right answers/],
    ['warning', WRONG_COUNT, /count only right without the optimizer/],
    ['failure', { ...WRONG_COUNT, alsoUnoptimized: true }, /wrong answers for the count kernels/],
  ])("is in doctor's report: %s", async (status, fault, text) => {
    const card = faulty(real, fault);
    jest.spyOn(GraphicsCardSupplyDepot.prototype, 'list').mockReturnValue([card]);
    jest.replaceProperty(ProgramFamily, 'all', [counting.programs]);
    const log = jest.spyOn(console, 'log').mockImplementation(() => {});
    expect(await doctor.run(['--json'])).toBe(status !== 'failure');
    const check = JSON.parse(log.mock.calls[0][0]).checks.at(-2);
    expect(check).toMatchObject({ name: 'Card 0', status });
    expect(`${check.message} ${check.advice}`).toMatch(text);
  });

  test("a self-test is left out of a first call's profile", async () => {
    const array = make([rig(real)]);
    async function workOfCount() {
      const { kernels, cards } = await profile(() => array.count(0));
      const bytes = cards.map(({ upload, download }) => [upload.bytes, download.bytes]);
      return { kernels: kernels.map(({ name, calls }) => [name, calls]), bytes };
    }
    const first = await workOfCount();
    expect(first.kernels).toEqual([['count_matches', 1]]);
    expect(first).toEqual(await workOfCount());
  });
});
