import { f32, struct, utf8, VirtualMultiArray } from 'virtual-multi-array';
import { loadArrow, saveArrow } from 'virtual-multi-array/arrow';

const Trip = struct({ city: utf8(8), fare: f32 });
using trips = VirtualMultiArray.from(Trip, [{ city: 'Oslo', fare: 12 }]);
await saveArrow(trips, 'trips.arrow');

using fares = await loadArrow('trips.arrow', { columns: ['fare'], nullAs: { fare: NaN } });
console.log(fares.get(0)); // { fare: 12 }
