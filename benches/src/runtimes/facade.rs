//! uvio-tokio, under the very source that real tokio runs.
#![expect(clippy::duplicate_mod, reason = "one source is compiled for each runtime")]

use uvio_tokio as tokio;

use crate::contender::Api;

#[path = "tokio_api.rs"]
pub mod api;
#[path = "../workloads/portable/mod.rs"]
pub mod portable;
#[path = "../workloads/workers.rs"]
pub mod workers;

pub use api::block_on;
pub use portable::sockets::serve_echo;

pub const API: Api = Api::Facade;
