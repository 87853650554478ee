//! Workloads written once against `super::api`. uvio, tokio and uvio-tokio compile them all. Each
//! other peer lists those that it has the features for.

pub mod batches;
pub mod datagrams;
pub mod files;
pub mod http;
pub mod lock;
pub mod pipes;
pub mod queue;
pub mod sockets;
pub mod streams;
pub mod sums;
pub mod tasks;
pub mod threads;

use super::api;
