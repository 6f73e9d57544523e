// What the table holds at the end of its logs, in the order of its keys.
module.exports = [
  { name: 'ada', plan: 'free', views: 10, balance: 2n ** 40n, score: null },
  { name: 'cy', plan: 'pro', views: 12, balance: -2n, score: 1 },
  { name: 'dörte', plan: 'pro', views: 13, balance: -3n, score: null },
  { name: 'hal', plan: 'free', views: 0, balance: -3n, score: null },
  { name: 'ivy', plan: 'pro', views: 1, balance: -1n, score: 0.5 },
];
