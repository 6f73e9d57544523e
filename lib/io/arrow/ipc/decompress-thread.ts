// The thread that decompresses the buffers of Arrow IPC, with the reference C libraries as
// WebAssembly. They write no more than the size that they are given.
import { malformed } from '../../refusals';
import { serve } from '../../thread';

/** One buffer: where it is in the compressed body, and where it goes in the plain one. */
export interface Piece {
  readonly start: number;
  readonly length: number;
  readonly target: number;
  readonly size: number;
  readonly isStored: boolean;
}

export interface Plan {
  readonly method: keyof typeof LOADERS;
  readonly pieces: readonly Piece[];
}

/** The two bodies are in shared memory. */
interface Job extends Plan {
  readonly source: Uint8Array;
  readonly body: Uint8Array;
}

type Decompress = (source: Uint8Array, size: number) => Uint8Array;

/* eslint-disable @typescript-eslint/no-require-imports -- A file needs only one of them. */
const LOADERS = {
  async lz4(): Promise<Decompress> {
    const lz4 = require('@foxglove/wasm-lz4');
    await lz4.isLoaded;
    return lz4;
  },
  async zstd(): Promise<Decompress> {
    const zstd = require('@foxglove/wasm-zstd');
    await zstd.isLoaded;
    return zstd.decompress;
  },
};
/* eslint-enable @typescript-eslint/no-require-imports */

const service = {
  async decompress({ method, source, pieces, body }: Job): Promise<void> {
    const decompress = await LOADERS[method]();
    for (const piece of pieces) {
      if (piece.size === 0) continue;
      const packed = source.subarray(piece.start, piece.start + piece.length);
      const plain = piece.isStored ? packed : decompress(packed, piece.size);
      if (plain.length !== piece.size) {
        throw malformed(`a compressed buffer holds ${plain.length} bytes, but says ${piece.size}`);
      }
      body.set(plain, piece.target);
    }
  },
};

export type Decompressor = typeof service;

serve(service);
