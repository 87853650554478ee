//! The behaviour tests. Each is written once and runs on every loop: see [`support`].

#[macro_use(apply)]
extern crate macro_rules_attribute;

#[macro_use]
mod support;

#[cfg(target_os = "linux")]
mod cached_files;
mod conformance;
mod cross_thread;
mod debugging;
#[cfg(unix)]
mod descriptors;
mod differential;
#[cfg(unix)]
mod faults;
mod files;
mod intervals;
mod life_cycle;
mod locks;
mod macros;
mod net;
#[cfg(unix)]
mod pipes;
mod policy;
#[cfg(unix)]
mod processes;
mod promises;
mod queues;
mod reentry;
mod scheduler;
mod selectors;
mod servers;
#[cfg(unix)]
mod signals;
mod spawn_traits;
mod stdio;
mod task_examples;
mod task_groups;
mod task_locals;
mod threads;
mod timers;
#[cfg(feature = "tracing")]
mod tracing_events;
mod waiting;
#[cfg(windows)]
mod windows;
