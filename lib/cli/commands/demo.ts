import { chooseCards, CARD_OPTION, describeCard } from '../cards';
import { defineCommand } from '../command';
import { storeFile } from '../demo/file';
import { moveParticles } from '../demo/particles';
import { formatBytes, formatNumber, formatRate, table } from '../format';

export const demo = defineCommand({
  name: 'demo',
  summary: 'Store a file in the cards and read it back, then run a particle workload',
  operands: { usage: '[file]', max: 1 },
  options: { card: CARD_OPTION },
  async run({ values, operands: [path = process.execPath], output }) {
    const cards = chooseCards(values.card);
    const section = (title: string, rows: string[][]): void => {
      output.text(`\n${title}\n${table(rows, '  ')}`);
    };
    for (const card of cards) output.text(`Card: ${describeCard(card)}`);

    const file = await storeFile(path, cards, output);
    section(`File ${path}: ${formatBytes(file.bytes)}`, [
      ['to the cards', formatRate(file.writeBytesPerSecond)],
      ['back again', formatRate(file.readBytesPerSecond)],
      ['RAM cache', formatBytes(file.cacheBytes)],
      ['SHA-256 in', file.sha256In],
      ['SHA-256 out', `${file.sha256Out} (${file.intact ? 'equal' : 'DIFFERENT'})`],
    ]);

    const particles = moveParticles(cards, output);
    section(`${formatNumber(particles.count)} particles: ${formatBytes(particles.bytes)}`, [
      ['set, in order', `${formatNumber(particles.setNanos)} ns each`],
      ['moved through mappedReadWrite', `${formatNumber(particles.moveNanos)} ns each`],
      ['get, in order', `${formatNumber(particles.getNanos)} ns each`],
      ['get, at random', `${formatNumber(particles.randomGetNanos)} ns each`],
      ['getMany, at random', `${formatNumber(particles.getManyNanos)} ns each`],
      ['RAM cache', formatBytes(particles.cacheBytes)],
      ['wrong values', String(particles.wrong)],
    ]);

    const rssBytes = Math.max(file.rssBytes, particles.rssBytes);
    const inRam = cards.some(({ kind }) => kind !== 'gpu');
    const remark = inRam ? ', arrays included: without a GPU they live in RAM' : '';
    output.text(`\nRAM used by this process: ${formatBytes(rssBytes)}${remark}`);

    const ok = file.intact && particles.wrong === 0;
    output.data({ ok, cards, file, particles, rssBytes });
    return ok;
  },
});
