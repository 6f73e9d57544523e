const { chromeTrace } = require('../../dist/profiler/chrome-trace');
const { profileCard, profileKernels } = require('../../dist/profiler/figures');
const { describeKernel } = require('../../dist/profiler/kernel');
const { hasMatrixInstructions, resourcesOf } = require('../../dist/profiler/nvidia-code');
const { limitsOf, theoreticalOccupancy } = require('../../dist/profiler/occupancy');

const PTX = `
.version 8.0
.file 1 "mma.sync.cl"
.func (.param .b32 func_retval0) multiply(.param .b32 multiply_param_0);
.entry plain(.param .u64 .ptr .global plain_param_0)
{
  // mma.sync.aligned in a comment
  /* wgmma.mma_async.sync */
  wmma.load.a.sync.aligned.row.m16n16k16.f16 {%r1}, [%rd1];
  ld.global.f32 %f1, [gamma.x];
  fma.rn.f32 %f2, %f1, %f1, %f1;
}
.entry direct(.param .u64 direct_param_0)
{
  { mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%f1}, {%r1}, {%r2}, {%f1}; }
}
.entry indirect()
{
  call.uni (retval0),
  multiply,
  (param0);
}
.func (.param .b32 func_retval0) multiply(.param .b32 multiply_param_0)
{
  @%p1 wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f1}, %rd1, %rd2, 1, 1, 1, 0, 0;
}`;

const LOG = `
ptxas info    : Compiling entry function 'plain_2' for 'sm_90'
ptxas info    : Used 8 registers, used 0 barriers
ptxas info    : Compiling entry function 'plain' for 'sm_90'
ptxas info    : Function properties for plain
ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 32 registers, used 0 barriers
ptxas info    : Compiling entry function 'direct' for 'sm_90'
ptxas info    : Used 128 registers, used 1 barriers, 4096 bytes smem`;

const SMS = 100;
const REPORT = { architecture: '9.0', ptx: PTX, resources: LOG };

function launch(name, start, end, groups, report = REPORT) {
  const kernel = describeKernel(name, report, SMS);
  return { engine: 'kernel', start, end, bytes: 0, kernel, groups, groupSize: 256 };
}

const copy = (engine, start, end, bytes) => ({ engine, start, end, bytes });
const cardWith = (...commands) => ({ name: 'A "card"', computeUnits: SMS, commands });

test.each([
  ['plain', false],
  ['direct', true],
  ['indirect', true],
  ['absent', null],
])('matrix instructions in the kernel %s: %s', (kernel, expected) => {
  expect(hasMatrixInstructions(PTX, kernel)).toBe(expected);
});

test("each kernel gets its own lines of the assembler's log", () => {
  expect(resourcesOf(LOG, 'plain')).toEqual({ registers: 32, localBytes: 0 });
  expect(resourcesOf(LOG, 'direct')).toEqual({ registers: 128, localBytes: 4096 });
  expect(resourcesOf(LOG, 'indirect')).toBeNull();
});

// The expected warps are those of the occupancy calculator in CUDA 13.0.
test.each([
  ['9.0', 32, 0, 256, 64],
  ['9.0', 33, 0, 256, 48],
  ['9.0', 128, 0, 256, 16],
  ['9.0', 32, 48_000, 128, 16],
  ['9.0', 16, 0, 32, 32],
  ['9.0', 16, 0, 33, 64],
  ['8.6', 32, 0, 1024, 32],
  ['8.6', 56, 9000, 96, 30],
  ['7.5', 72, 16_384, 64, 8],
])(
  'an SM %s holds, at %i registers, %i local bytes and groups of %i, %i warps',
  (architecture, registers, localBytes, groupSize, warps) => {
    const sm = limitsOf(architecture);
    const occupancy = theoreticalOccupancy(sm, { registers, localBytes }, groupSize);
    expect(occupancy * sm.workItems).toBeCloseTo(32 * warps, 9);
  },
);

describe('a log of 1,000 µs', () => {
  const card = cardWith(
    copy('upload', 0, 300, 3000),
    launch('plain', 100, 400, 50),
    copy('download', 200, 250, 7),
    launch('direct', 300, 500, 10_000),
    copy('download', 600, 700, 1000),
  );

  test('gives the figures worked out by hand', () => {
    expect(profileCard(card, 1000)).toEqual({
      name: card.name,
      gpuUtilization: 0.4,
      estSmEfficiency: (0.5 * 300 + 200) / 1000,
      estAchievedOccupancy: (300 / 16 + 200 / 4) / 500,
      tensorCoreShare: 200 / 500,
      upload: { busyMicros: 300, bytes: 3000 },
      download: { busyMicros: 150, bytes: 1007 },
      deviceCopy: { busyMicros: 0, bytes: 0 },
    });
  });

  test('is traced with a track for each engine, and another where kernels overlap', () => {
    const { traceEvents } = JSON.parse([...chromeTrace([card])].join(''));
    const trackOf = (slice) =>
      traceEvents.find(({ name, tid }) => name === 'thread_name' && tid === slice.tid).args.name;
    const slices = traceEvents.filter(({ ph }) => ph === 'X');
    expect(traceEvents[0].args.name).toBe(card.name);
    expect(slices.map((slice) => [trackOf(slice), slice.name, slice.ts, slice.dur])).toEqual([
      ['Upload', 'upload', 0, 300],
      ['Kernels', 'plain', 100, 300],
      ['Download', 'download', 200, 50],
      ['Kernels (2)', 'direct', 300, 200],
      ['Download', 'download', 600, 100],
    ]);
  });
});

test('a long trace comes in pieces that make one document', () => {
  const copies = Array.from({ length: 3000 }, (_, at) => copy('upload', at, at + 1, 8));
  const pieces = [...chromeTrace([cardWith(...copies)])];
  expect(pieces.length).toBeGreaterThan(1);
  expect(JSON.parse(pieces.join('')).traceEvents).toHaveLength(3002);
});

test('what the driver does not tell is null, and the rest stands', () => {
  const silent = { architecture: '', ptx: '', resources: '' };
  expect(profileCard(cardWith(launch('plain', 0, 5, 50, silent)), 10)).toMatchObject({
    gpuUtilization: 0.5,
    estSmEfficiency: 0.25,
    estAchievedOccupancy: null,
    tensorCoreShare: null,
  });
  const unknown = { ...REPORT, architecture: '99.0' };
  expect(profileCard(cardWith(launch('direct', 0, 5, 50, unknown)), 10)).toMatchObject({
    estAchievedOccupancy: null,
    tensorCoreShare: 1,
  });
});

test('kernels add up by name and card, the longest first', () => {
  const first = cardWith(launch('plain', 0, 1, 1), launch('plain', 1, 3, 1));
  const second = cardWith(launch('plain', 0, 9, 1));
  expect(profileKernels([first, second])).toEqual([
    { name: 'plain', card: 1, calls: 1, totalMicros: 9 },
    { name: 'plain', card: 0, calls: 2, totalMicros: 3 },
  ]);
});
