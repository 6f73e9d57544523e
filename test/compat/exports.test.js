// Every name that release 0.1.0 exported is still there, and is the same kind of thing.
const { ROOT, missingFrom, runNode } = require('./helpers');
const { entries, classes, constants } = require('./0.1.0/exports.json');

/** Looks along the prototype chain, and calls no getter. '@@iterator' is `Symbol.iterator`. */
function kindOfMember(object, name) {
  const key = name.startsWith('@@') ? Symbol[name.slice(2)] : name;
  for (let owner = object; owner !== null; owner = Object.getPrototypeOf(owner)) {
    const descriptor = Object.getOwnPropertyDescriptor(owner, key);
    if (descriptor) return typeof descriptor.value === 'function' ? 'method' : 'property';
  }
  return 'missing';
}

function kindsOfMembers(object, recorded) {
  return Object.fromEntries(
    Object.keys(recorded).map((name) => [name, kindOfMember(object, name)]),
  );
}

describe.each(Object.keys(entries))('%s', (entry) => {
  const names = Object.keys(entries[entry]);

  test('gives every export to require', () => {
    const loaded = require(entry);
    const types = Object.fromEntries(names.map((name) => [name, typeof loaded[name]]));
    expect(types).toEqual(entries[entry]);
  });

  test('gives every export to import', async () => {
    const script = `console.log(JSON.stringify(Object.keys(await import('${entry}'))))`;
    const run = await runNode(['--input-type=module', '-e', script], { cwd: ROOT });
    expect(run).toMatchObject({ code: 0, stderr: '' });
    expect(missingFrom(JSON.parse(run.stdout), names)).toEqual([]);
  });
});

test("OpenCL's constants have their values", () => {
  expect({ ...require('virtual-multi-array/opencl') }).toMatchObject(constants);
});

describe('the members of', () => {
  const vma = require('virtual-multi-array');
  const depot = new vma.GraphicsCardSupplyDepot();
  const cards = depot.list().filter(({ kind }) => kind === 'host');
  const instances = {
    GraphicsCardSupplyDepot: depot,
    PcieBandwidthBenchmarker: new vma.PcieBandwidthBenchmarker({ cards }),
    Records: new vma.Records(vma.u8, 1),
    VirtualMultiArray: new vma.VirtualMultiArray(vma.u8, 1, { cards }),
  };
  afterAll(() => instances.VirtualMultiArray.close());

  test.each(Object.keys(classes))('%s', (name) => {
    expect({
      static: kindsOfMembers(vma[name], classes[name].static),
      instance: kindsOfMembers(instances[name], classes[name].instance),
    }).toEqual(classes[name]);
  });
});
