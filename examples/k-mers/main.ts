// k-mer counting: npm run example:k-mers -- [--file GENOME.fa[.gz]] [--k N] [--top N]
import { randomFillSync } from 'node:crypto';
import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { u32, VirtualMultiArray } from 'virtual-multi-array';
import { figure, findHardware, readOptions, run, secondsOf } from '../common/options';
import { KmerScanner, readFasta, spell } from './fasta';

/** Returns how many k-mers there were. The card adds one chunk's while the next is scanned. */
async function countKmers(
  path: string,
  k: number,
  table: VirtualMultiArray<number>,
): Promise<number> {
  const scanner = new KmerScanner(k);
  let total = 0;
  let added: Promise<void> | undefined;
  for await (const text of await readFasta(path)) {
    const kmers = scanner.scan(text);
    await added;
    added = table.addMany(kmers, 1);
    total += kmers.length;
  }
  await added;
  return total;
}

/** Random records of about 4 M bases in lines of 63, each of which ends in a telomere's repeats. */
function writeRandomGenome(path: string, records: number): void {
  const letters = Buffer.from('ACGT');
  const lines = Buffer.alloc(2 ** 22);
  for (let record = 1; record <= records; record++) {
    randomFillSync(lines);
    for (let i = 0; i < lines.length; i++) lines[i] = i % 64 === 63 ? 0x0a : letters[lines[i] & 3];
    for (const part of [`>chr${record}\n`, lines, `NNNN${'ttaggg'.repeat(100)}\n`]) {
      appendFileSync(path, part);
    }
  }
}

run(async () => {
  const { card, isGpu, roomBytes } = findHardware();
  const fitting = Math.floor(Math.log2(roomBytes / u32.size) / 2);
  const { file, k, top } = readOptions({ file: '', k: Math.min(fitting, 16), top: 8 });
  if (!Number.isInteger(k) || k < 1 || k > 16) throw new Error('--k must be from 1 to 16');

  using table = new VirtualMultiArray(u32, 4 ** k, { cards: [card] });
  const folder = mkdtempSync(join(tmpdir(), 'k-mers-'));
  try {
    const path = file || join(folder, 'random.fa');
    if (!file) writeRandomGenome(path, isGpu ? 64 : 2);
    let total = 0;
    const seconds = await secondsOf(async () => (total = await countKmers(path, k, table)));
    console.log(
      `${total} ${k}-mers in ${figure(seconds)} s: ${figure(total / seconds / 1e6)} M a second`,
    );
    if ((await table.sum()) !== total) throw new Error('A count has passed 2^32');
  } finally {
    rmSync(folder, { recursive: true });
  }
  for (const { index, value } of await table.topK(top, { where: { gt: 0 } })) {
    console.log(`${spell(index, k)} ${value}`);
  }
});
