import { f32, loadNpy, saveNpy, struct, u8, VirtualMultiArray } from 'virtual-multi-array';

const Point = struct({ x: f32, kind: u8 });
using points = VirtualMultiArray.from(Point, [{ x: 1.5, kind: 2 }]);
await saveNpy(points, 'points.npy');

using loaded = await loadNpy('points.npy', { codec: Point });
console.log(loaded.get(0)); // { x: 1.5, kind: 2 }
