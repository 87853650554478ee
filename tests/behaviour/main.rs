//! The behaviour tests. Each is written once and runs on every loop: see [`support`].

#[macro_use(apply)]
extern crate macro_rules_attribute;

#[macro_use]
mod support;

mod conformance;
mod cross_thread;
mod debugging;
mod life_cycle;
mod macros;
mod policy;
mod scheduler;
mod selectors;
mod timers;
