// Loads the addon that `cargo build` made.
'use strict';
const path = require('node:path');

const target = process.env.CARGO_TARGET_DIR ?? path.join(__dirname, 'target');
const extension = process.platform === 'darwin' ? 'dylib' : 'so';
process.dlopen(module, path.resolve(target, 'debug', `libuvio_host_node.${extension}`));
