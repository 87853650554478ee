// Run with: cargo build && node test.js
'use strict';
const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const { text } = require('node:stream/consumers');
const { test } = require('node:test');
const { Worker } = require('node:worker_threads');

const options = { timeout: 30_000 };
const threads = () => (process.platform === 'linux' ? fs.readdirSync('/proc/self/task') : null);
const threadsAtStart = threads();
const addon = require('./index.js');
const load = `const addon = require(${JSON.stringify(require.resolve('./index.js'))});`;

test('sleeps end in order and never early', options, async () => {
  const ended = [];
  const start = performance.now();
  await Promise.all([1000, 10].map((millis) => addon.sleep(millis).then(() => ended.push(millis))));
  assert.deepEqual(ended, [10, 1000]);
  assert.ok(performance.now() - start >= 1000);
});

test('a busy Rust task leaves room for JavaScript', options, async () => {
  let ticks = 0;
  const ticker = setInterval(() => ticks++, 1);
  const yields = await addon.spin(300);
  clearInterval(ticker);
  assert.ok(yields > 1 && ticks > 2, `${yields} yields, ${ticks} ticks`);
});

test('a Rust server echoes a JavaScript client', options, async () => {
  const message = 'uvio'.repeat(1 << 20);
  const client = net.connect(await addon.serveEcho(), '127.0.0.1').end(message);
  assert.ok((await text(client)) === message);
});

test('a Rust client talks to a JavaScript server, and is refused once it is gone', options, async () => {
  const server = net.createServer({ allowHalfOpen: true }, (socket) => {
    socket.on('data', (data) => socket.write(data.toString().toUpperCase()));
    socket.on('end', () => socket.end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  assert.equal(await addon.request(port, 'hello'), 'HELLO');
  await once(server.close(), 'close');
  await assert.rejects(addon.request(port, 'hello'), /refused/i);
});

test('none of that started a thread', { ...options, skip: !threadsAtStart }, () => {
  assert.deepEqual(threads(), threadsAtStart);
});

test('Node waits for a promise, but not for a background task', options, () => {
  const script = `${load} addon.serveEcho(); addon.sleep(20).then(() => console.log('done'));`;
  const child = spawnSync(process.execPath, ['-e', script], { ...options, encoding: 'utf8' });
  assert.deepEqual([child.status, child.stdout, child.stderr], [0, 'done\n', '']);
});

test('a worker has its own loop, and can be ended with a task pending', options, async () => {
  const report = `require('node:worker_threads').parentPort.postMessage('done')`;
  const script = `${load} addon.sleep(3_600_000); addon.sleep(1).then(() => ${report});`;
  const worker = new Worker(script, { eval: true });
  await once(worker, 'message');
  await worker.terminate();
  await addon.sleep(1);
});
