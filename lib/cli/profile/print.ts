// A profile as text.
import type { CardProfile, EngineProfile } from '../../profiler/figures';
import type { Summary } from '../../profiler/session';
import { formatBytes, formatNumber, formatRate, table } from '../format';

export function formatProfile(summary: Summary): string {
  const { wallMicros, truncated, cache, cards, kernels } = summary;
  const lookups = `${formatNumber(cache.hits)} hits, ${formatNumber(cache.misses)} misses`;
  const lines = [
    '',
    `Wall time: ${millis(wallMicros)}${truncated ? ', up to when the log was full' : ''}`,
    `Hit ratio: ${percent(cache.hitRatio)} (${lookups})`,
  ];
  if (cards.length === 0) {
    lines.push(
      'No card was used. Does the script load the same copy of the package as this `vma`?',
    );
  }
  for (const [number, card] of cards.entries()) {
    lines.push('', card.name, table(cardRows(card, wallMicros), '  '));
    const rows = kernels
      .filter((kernel) => kernel.card === number)
      .map(({ name, calls, totalMicros }) => [name, formatNumber(calls), millis(totalMicros)]);
    if (rows.length > 0) lines.push('', table([['Kernel', 'Calls', 'Time'], ...rows], '  '));
  }
  return lines.join('\n');
}

function cardRows(card: CardProfile, wallMicros: number): string[][] {
  const engine = ({ busyMicros, bytes }: EngineProfile): string => {
    if (busyMicros === 0) return 'idle';
    const busy = `busy ${millis(busyMicros)} (${percent(busyMicros / wallMicros)})`;
    return `${busy}, ${formatBytes(bytes)} at ${formatRate((bytes / busyMicros) * 1e6)}`;
  };
  return [
    ['GPU utilization', percent(card.gpuUtilization)],
    ['Est. SM efficiency', percent(card.estSmEfficiency)],
    ['Est. achieved occupancy', percent(card.estAchievedOccupancy)],
    ['Tensor-core share', percent(card.tensorCoreShare)],
    ['Upload', engine(card.upload)],
    ['Download', engine(card.download)],
    ['Copies on the card', engine(card.deviceCopy)],
  ];
}

function percent(fraction: number | null): string {
  return fraction === null ? 'unknown' : `${formatNumber(fraction * 100)}%`;
}

function millis(micros: number): string {
  return `${formatNumber(micros / 1e3)} ms`;
}
