//! Workloads written once against `super::api`: uvio's own, real tokio's or uvio-tokio's.

pub mod datagrams;
pub mod files;
pub mod http;
pub mod streams;
pub mod tasks;
pub mod threads;

use super::api;
