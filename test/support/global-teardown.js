// Repeats the run's seed under the summary, where the reader of a failed run looks first.
const { REPLAY } = require('./seed');

module.exports = () => console.log(REPLAY);
