import { bytes, type Codec, f64, u8, u16, u32 } from '../../index';
import type { AccessPattern } from '../../tuning/trial';
import { runTuner } from '../../tuning/tune';
import { CARD_OPTION, chooseCards, describeCard } from '../cards';
import { defineCommand, UsageError } from '../command';
import { formatBytes, formatNumber, GiB, parseBytes } from '../format';

const SCALARS: Codec<unknown>[] = [u8, u16, u32, f64];

export const tune = defineCommand({
  name: 'tune',
  summary: 'Find the fastest array options for an access pattern, and print them ready to paste',
  options: {
    pattern: { value: 'P', help: 'sequential, random (the default), or a stride in elements' },
    element: { value: 'SIZE', help: 'The size of one element (default 8)' },
    size: { value: 'SIZE', help: 'The size of the array, such as 20GiB (default 4GiB)' },
    cache: { value: 'SIZE', help: "The most RAM for the cache (default: an array's default)" },
    card: CARD_OPTION,
  },
  async run({ values, output }) {
    const pattern = parsePattern(values.pattern ?? 'random');
    const elementBytes = sizeOption('element', values.element) ?? f64.size;
    const length = Math.ceil((sizeOption('size', values.size) ?? 4 * GiB) / elementBytes);
    const cacheBytes = sizeOption('cache', values.cache);
    const codec = SCALARS.find(({ size }) => size === elementBytes) ?? bytes(elementBytes);
    const cards = chooseCards(values.card);

    for (const card of cards) output.text(`// ${describeCard(card)}`);
    output.progress('Measuring');
    const { best, untuned } = await runTuner(codec, length, { pattern, cards, cacheBytes });

    const walk = typeof pattern === 'string' ? pattern : `stride ${pattern.stride}`;
    const { pageSize, memMult } = best.setting;
    output.text(
      [
        `// ${formatNumber(length)} elements of ${formatBytes(elementBytes)}, ${walk}: ` +
          `${formatNumber(best.nanos)} ns a call; untuned, ${formatNumber(untuned.nanos)} ns`,
        'const options = {',
        ...(values.card === undefined
          ? []
          : [`  cards: [new GraphicsCardSupplyDepot().list()[${Number(values.card)}]],`]),
        `  pageSize: ${pageSize}, // ${formatBytes(pageSize * elementBytes)}`,
        `  cacheBytes: ${best.setting.cacheBytes}, // ${formatBytes(best.setting.cacheBytes)}`,
        `  memMult: [${memMult.join(', ')}],`,
        '};',
      ].join('\n'),
    );
    output.data({ cards, options: best.setting, nanos: best.nanos, untunedNanos: untuned.nanos });
    return true;
  },
});

function parsePattern(text: string): AccessPattern {
  if (text === 'sequential' || text === 'random') return text;
  if (/^[1-9]\d*$/.test(text)) return { stride: Number(text) };
  throw new UsageError(
    `Expected sequential, random or a positive stride for --pattern, received '${text}'`,
  );
}

function sizeOption(name: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const size = parseBytes(text);
  if (size !== undefined && size > 0) return size;
  throw new UsageError(`Expected a size such as 44 or 64MiB for --${name}, received '${text}'`);
}
