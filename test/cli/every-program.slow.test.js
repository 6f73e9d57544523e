// The commands that compile every program.
const fs = require('node:fs');
const { temporaryFolder } = require('../support/helpers');
const { mainCard } = require('../support/setups');
const { COMPILING_MILLIS, json } = require('./command');

const pathOf = temporaryFolder();
/** The suites' three PoCL devices are all alike. */
const ONE_POCL_DEVICE = process.env.POCL_DEVICES
  ? { POCL_DEVICES: process.env.POCL_DEVICES.split(' ')[0] }
  : {};

test(
  'doctor tries every card',
  async () => {
    const { checks } = await json(['doctor'], ONE_POCL_DEVICE);
    const [storage, kernels, lowLatency] = checks.filter(({ name }) => name === 'Card 0');
    expect(storage.message).toContain(mainCard.name);
    if (mainCard.kind === 'host') return;
    expect(kernels.message).toMatch(/^\d\d programs on .* right/);
    const verdict = /NVIDIA/.test(mainCard.vendor) ? /works/ : /changes nothing/;
    expect(lowLatency.message).toMatch(verdict);
  },
  COMPILING_MILLIS,
);

test(
  'bench runs every row, and writes a report that needs no other file',
  async () => {
    const { rows } = await json(['bench', '--quick', '--report', pathOf('report')]);
    expect(rows.filter(({ value }) => value > 0).length).toBeGreaterThan(100);
    const page = fs.readFileSync(pathOf('report/index.html'), 'utf8');
    expect(page).toMatch(/<figure id="threads-large">/);
    expect(page).not.toMatch(/<th>Target|MISSED/);
    expect(page).not.toMatch(/<(script|link|img)[^>]* (src|href)=/);

    const results = JSON.parse(fs.readFileSync(pathOf('report/results.json'), 'utf8'));
    results.card.name = results.rows[0].title = '</script><b>';
    fs.writeFileSync(pathOf('hostile.json'), JSON.stringify(results));
    await json(['bench', '--from', pathOf('hostile.json'), '--report', pathOf('again')]);
    expect(fs.readFileSync(pathOf('again/index.html'), 'utf8')).not.toContain('</script><b>');
  },
  COMPILING_MILLIS,
);
