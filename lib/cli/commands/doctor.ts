import { randomFillSync } from 'node:crypto';
import { descriptionOf, miscompiledOn } from '../../cards/card';
import { type Card, GraphicsCardSupplyDepot, Records, u32, VirtualMultiArray } from '../../index';
import { ProgramFamily } from '../../job/programs/program';
import { loadAddon } from '../../native';
import { describeCard } from '../cards';
import { defineCommand } from '../command';
import { driverAdvice } from '../driver-advice';
import { formatBytes, KiB, messageOf, MiB } from '../format';
import { describeSystem } from '../system';

/** A 'warning' is something the library works without; a 'failure' makes the exit code 1. */
interface Check {
  name: string;
  status: 'ok' | 'warning' | 'failure';
  message: string;
  advice?: string;
}

const ROUND_TRIP_BYTES = 4 * MiB;

/** As native/device/opencl/api.cpp words it. */
const NO_LOADER = 'No OpenCL library is installed';

async function* runChecks(): AsyncGenerator<Check> {
  let problem: string | undefined;
  try {
    problem = loadAddon().openClProblem();
  } catch (error) {
    yield { name: 'Addon', status: 'failure', message: 'not loaded', advice: messageOf(error) };
    return;
  }
  yield { name: 'Addon', status: 'ok', message: 'loaded' };

  const cards = new GraphicsCardSupplyDepot().list();
  if (problem === undefined) {
    yield { name: 'OpenCL', status: 'ok', message: 'loaded' };
    yield checkGpus(cards);
  } else {
    const cure = driverAdvice(problem === NO_LOADER ? 'no loader' : 'no device');
    const advice = `Arrays will live in plain RAM.\n${cure}`;
    yield { name: 'OpenCL', status: 'warning', message: problem, advice };
  }
  for (const reason of loadAddon().leftOutDevices()) {
    if (reason !== problem)
      yield { name: 'Device', status: 'warning', message: `left out: ${reason}` };
  }
  for (const [index, card] of cards.entries()) {
    const check = checkCard(card, index);
    yield check;
    if (check.status !== 'ok' || card.kind === 'host') continue;
    yield await checkKernels(card, index);
    yield checkLowLatency(card, index);
  }
}

function checkLowLatency(card: Card, index: number): Check {
  const message = loadAddon().hasWaitingKernel(card.id)
    ? 'lowLatency works'
    : "lowLatency changes nothing here: it needs NVIDIA's driver";
  return { name: `Card ${index}`, status: 'ok', message };
}

function checkGpus(cards: readonly Card[]): Check {
  const count = cards.filter(({ kind }) => kind === 'gpu').length;
  if (count > 0) return { name: 'GPU', status: 'ok', message: `${count} found` };
  const advice = `Arrays will live in RAM.\n${driverAdvice('no GPU')}`;
  return { name: 'GPU', status: 'warning', message: 'none found', advice };
}

function checkCard(card: Card, index: number): Check {
  const name = `Card ${index}`;
  try {
    roundTrip(card);
    const message = `${describeCard(card)}: ${formatBytes(ROUND_TRIP_BYTES)} came back intact`;
    return { name, status: 'ok', message };
  } catch (error) {
    return { name, status: 'failure', message: describeCard(card), advice: messageOf(error) };
  }
}

/** Runs each built-in program's self-test, for its usual variants. */
async function checkKernels(card: Card, index: number): Promise<Check> {
  const name = `Card ${index}`;
  const failures = new Set<string>();
  let count = 0;
  for (const family of ProgramFamily.all) {
    for (const variant of family.definition.examples) {
      count++;
      await family
        .prepare(card, variant)
        .toPromise()
        .catch((error) => failures.add(messageOf(error)));
    }
  }
  const programs = `${count} programs on ${descriptionOf(card).driver}`;
  if (failures.size > 0) {
    return {
      name,
      status: 'failure',
      message: `${programs}: some fail`,
      advice: [...failures].join('\n'),
    };
  }
  const miscompiled = miscompiledOn(card);
  if (miscompiled.length === 0)
    return { name, status: 'ok', message: `${programs} gave the right answers` };
  const message = `${programs}: ${miscompiled.join(', ')} only right without the optimizer`;
  return {
    name,
    status: 'warning',
    message,
    advice: 'They will be slower. Updating the driver may help.',
  };
}

/** Tries each way to the card once: a bulk copy, the page cache, and a kernel. */
function roundTrip(card: Card): void {
  const expected = randomFillSync(new Uint32Array(ROUND_TRIP_BYTES / u32.size));
  using array = VirtualMultiArray.from(u32, expected, { cards: [card], cacheBytes: 256 * KiB });

  const indices = randomFillSync(new Uint32Array(4096)).map((word) => word % expected.length);
  for (const index of indices.subarray(0, 256)) {
    expected[index] = ~expected[index];
    array.set(index, ~array.get(index) >>> 0);
  }
  array.flush();

  const gathered = indices.map((index) => expected[index]);
  expectSame('getMany', array.getMany(indices), gathered);
  expectSame('read', array.read(0, array.length), expected);
}

function expectSame(call: string, actual: Records<number>, expected: Uint32Array): void {
  if (Buffer.compare(actual.bytes, new Records(u32, expected).bytes) !== 0) {
    throw new Error(`${call} returned wrong bytes. Don't store data on this card.`);
  }
}

export const doctor = defineCommand({
  name: 'doctor',
  summary: 'Say what is missing and how to get it, then test each card and its kernels',
  options: {},
  async run({ output }) {
    const system = describeSystem();
    output.text(
      `virtual-multi-array ${system.version}, Node.js ${system.node}, ${system.platform}\n`,
    );

    const checks: Check[] = [];
    for await (const check of runChecks()) {
      checks.push(check);
      output.text(`${check.status.padEnd(9)}${check.name.padEnd(8)}${check.message}`);
      if (check.advice) output.text(check.advice.replace(/^/gm, ' '.repeat(17)));
    }
    const ok = checks.every(({ status }) => status !== 'failure');
    output.data({ ok, system, checks });
    return ok;
  },
});
