// A worker that appends runs of its own number, and checks that it never sees an unwritten element.
const { parentPort, workerData } = require('node:worker_threads');
const { vma } = require('../support/rig');

const { handle, id, rounds } = workerData;
const array = vma.VirtualMultiArray.attach(vma.u32, handle);
const run = new Uint32Array(50).fill(id);

async function main() {
  const starts = [];
  let zeros = 0;
  parentPort.postMessage('running');
  for (let round = 0; round < rounds; round++) {
    const pending = array.appendAsync(run);
    const pushed = array.push(id) - 1;
    starts.push([array.append(run), run.length], [pushed, 1], [await pending, run.length]);
    if (array.at(-1) === 0) zeros++;
  }
  array.close();
  parentPort.postMessage({ starts, zeros });
}

main();
