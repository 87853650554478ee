//! What the `uvio-compare` command shares with uvio's benchmark: workloads written once for any
//! runtime, and a load client that uses none. The statistics are in [`uvio::compare`].
//!
//! To compare the loops on a workload of your own, use [`uvio::compare`], not this crate.

pub mod client;
pub mod echo;
pub mod job;
pub mod runtime;
pub mod system;
pub mod tasks;
pub mod units;
