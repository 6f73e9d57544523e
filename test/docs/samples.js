// The code samples of a Markdown file. As a program, it prints the file's first one.
const { readFileSync } = require('node:fs');

function samplesOf(path) {
  const blocks = readFileSync(path, 'utf8').matchAll(/^```(js|ts)\n([^]*?)^```$/gm);
  return Array.from(blocks, ([, , code]) => code);
}

if (require.main === module) process.stdout.write(samplesOf(process.argv[2])[0]);
module.exports = { samplesOf };
