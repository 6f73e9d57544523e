import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { GifWriter } from 'omggif';

/** Writes square frames of palette indices as a GIF. Several make an animation. */
export function writeImage(path: string, frames: Uint8Array[], palette: number[]): void {
  const side = Math.sqrt(frames[0].length);
  const bytes = Buffer.alloc(2 * frames.length * (frames[0].length + 1024));
  const writer = new GifWriter(bytes, side, side, { palette, loop: 0 });
  for (const frame of frames) writer.addFrame(0, 0, side, side, [...frame], { delay: 4 });
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, bytes.subarray(0, writer.end()));
  console.log(`Image: ${path}`);
}

/** `count` colours, a power of two, that pass evenly through the stops. Each is 0xRRGGBB. */
export function gradient(stops: number[], count: number): number[] {
  return Array.from({ length: count }, (_, n) => {
    const position = (n / (count - 1)) * (stops.length - 1);
    const first = Math.min(Math.floor(position), stops.length - 2);
    const channel = (shift: number): number => {
      const [from, to] = [(stops[first] >> shift) & 0xff, (stops[first + 1] >> shift) & 0xff];
      return Math.round(from + (to - from) * (position - first)) << shift;
    };
    return channel(16) | channel(8) | channel(0);
  });
}
