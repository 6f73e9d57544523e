// What a row's figure is compared with: the driver's ceiling, or a peer doing the same work.
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../internals';

/** Where it couldn't be measured on this machine, `missing` says why. */
export type Reference = { name: string; value: number } | { name: string; missing: string };

/** Where a checkout's build puts the programs of bench/ceiling and bench/cub. */
export function referenceProgram(name: string): string {
  return join(PACKAGE_ROOT, 'out', 'bench', process.platform === 'win32' ? `${name}.exe` : name);
}
