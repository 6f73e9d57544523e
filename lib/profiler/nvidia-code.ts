// Reads what NVIDIA's compiler made of a kernel: its PTX, and the assembler's verbose log.

export interface Resources {
  /** Registers that each work-item uses. */
  registers: number;
  /** Local memory that each work-group uses. */
  localBytes: number;
}

const COMMENT_OR_STRING = /"[^"\n]*"|\/\/.*|\/\*[^]*?\*\//g;
const FUNCTION_HEAD = /\.(?:entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)/g;
const CALL = /(?<![\w$.%])call(?:\.uni)?\s+(?:\([^)]*\)\s*,\s*)?([\w$]+)/g;
/** The instructions that multiply. `wmma.load`, `ldmatrix` and the like only move data. */
const MATRIX_INSTRUCTION = /(?<![\w$.%])(?:mma\.|wmma\.mma\.|wgmma\.mma_async\.|tcgen05\.mma\.)/;

/** Looks at the kernel and all that it calls. Null if the text doesn't define that kernel. */
export function hasMatrixInstructions(ptx: string, kernel: string): boolean | null {
  const bodies = functionsOf(ptx.replace(COMMENT_OR_STRING, ' '));
  if (!bodies.has(kernel)) return null;
  const reached = new Set([kernel]);
  for (const name of reached) {
    const body = bodies.get(name) ?? '';
    if (MATRIX_INSTRUCTION.test(body)) return true;
    for (const [, callee] of body.matchAll(CALL)) reached.add(callee);
  }
  return false;
}

/** A function's text runs up to the next one's head. A definition replaces its declaration. */
function functionsOf(ptx: string): Map<string, string> {
  const heads = [...ptx.matchAll(FUNCTION_HEAD)];
  return new Map(heads.map((head, at) => [head[1], ptx.slice(head.index, heads[at + 1]?.index)]));
}

export function resourcesOf(log: string, kernel: string): Resources | null {
  const section = log
    .split('Compiling entry function ')
    .find((text) => text.startsWith(`'${kernel}'`));
  const usage = section?.match(/Used (\d+) registers.*/);
  if (!usage) return null;
  const localBytes = Number(usage[0].match(/(\d+) bytes smem/)?.[1] ?? 0);
  return { registers: Number(usage[1]), localBytes };
}
