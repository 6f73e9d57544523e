// Compiled as ESM and as CommonJS against the installed package, under strict, without skipLibCheck.
import { createReadStream, f32, struct, VirtualMultiArray } from 'virtual-multi-array';
import { getPlatformIDs, type Platform } from 'virtual-multi-array/opencl';

export const platforms = (): Platform[] => getPlatformIDs();

export async function largest(): Promise<number | undefined> {
  using points = new VirtualMultiArray(struct({ x: f32 }), 10);
  createReadStream(points).destroy();
  return (await points.max({ field: 'x' }))?.value;
}
