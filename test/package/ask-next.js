// Starts the standalone Next.js server in a folder, asks it for `/`, and prints what that made the
// server print. The exit code says whether the request succeeded.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { createServer } = require('node:net');

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function main(folder) {
  const port = await freePort();
  const server = spawn(process.execPath, ['server.js'], {
    cwd: folder,
    env: { ...process.env, HOSTNAME: '127.0.0.1', PORT: port },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  let output = '';
  server.stdout.on('data', (text) => (output += text));
  try {
    while (!/Ready/.test(output)) await once(server.stdout, 'data');
    const response = await fetch(`http://127.0.0.1:${port}/`);
    process.exitCode = response.ok ? 0 : 1;
  } finally {
    server.kill('SIGKILL');
    await once(server, 'close');
  }
  // Next.js's own lines begin with a space or a sign.
  for (const line of output.split('\n')) if (/^\w/.test(line)) console.log(line);
}

process.exitCode = 1; // Stands if the server ends before it is ready.
main(process.argv[2]);
