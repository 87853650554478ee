//! The loops that a test runs on.

use std::env;

use uvio::{DefaultLoop, Loop, Selector};

/// Names the loop of a test's child process, and is absent in the test runner.
pub(super) const VARIABLE: &str = "UVIO_TEST_VARIANT";

pub(super) const ALL: [&str; 4] = ["default", "poll", "select", "uv"];

/// The loop of this run of the test: `"default"`, `"poll"`, `"select"` or `"uv"`.
pub fn variant() -> &'static str {
    current().expect("only a test marked on_every_loop! has a variant")
}

pub(super) fn current() -> Option<&'static str> {
    let name = env::var(VARIABLE).ok()?;
    ALL.into_iter().find(|known| *known == name)
}

/// The default loop's selector in this run of the test, or `None` on the uv loop.
pub fn selector() -> Option<Selector> {
    match variant() {
        "default" => Some(Selector::Best),
        #[cfg(unix)]
        "poll" => Some(Selector::Poll),
        #[cfg(unix)]
        "select" => Some(Selector::Select),
        _ => None,
    }
}

pub(super) fn set_policy() {
    match selector() {
        Some(selector) => {
            uvio::set_event_loop_policy(move || Loop::new(DefaultLoop::with_selector(selector)?));
        }
        #[cfg(uv_loop)]
        None => uvio::set_event_loop_policy(uvio::UvPolicy),
        #[cfg(not(uv_loop))]
        None => panic!("this build has no {} loop", variant()),
    }
}
