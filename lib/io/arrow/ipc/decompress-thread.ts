// The thread that decompresses the buffers of Arrow IPC, with the reference C libraries as
// WebAssembly. They write no more than the size that they are given.
import { allocateBytes } from '../../../codec/memory';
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

interface Job {
  method: keyof typeof LOADERS;
  source: ArrayBuffer;
  pieces: readonly Piece[];
  size: number;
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
  async decompress({ method, source, pieces, size }: Job): Promise<ArrayBuffer> {
    const decompress = await LOADERS[method]();
    const body = allocateBytes(size);
    for (const piece of pieces) {
      if (piece.size === 0) continue;
      const packed = new Uint8Array(source, piece.start, piece.length);
      const plain = piece.isStored ? packed : decompress(packed, piece.size);
      if (plain.length !== piece.size) {
        throw malformed(`a compressed buffer holds ${plain.length} bytes, but says ${piece.size}`);
      }
      body.set(plain, piece.target);
    }
    return body.buffer as ArrayBuffer;
  },
};

export type Decompressor = typeof service;

serve(service);
