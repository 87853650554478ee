//! The behaviour tests. Each is written once and runs on every loop: see [`support`].

#[macro_use(apply)]
extern crate macro_rules_attribute;

#[macro_use]
mod support;

mod conformance;
mod macros;
mod selectors;
