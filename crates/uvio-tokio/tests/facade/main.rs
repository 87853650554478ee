//! The facade as a tokio program sees it. Each test runs on both loops.

#[macro_use]
extern crate macro_rules_attribute;
extern crate uvio_tokio as tokio;

#[macro_use]
mod support;

mod blocking;
mod dependencies;
mod resources;
mod runtime;
mod tasks;
