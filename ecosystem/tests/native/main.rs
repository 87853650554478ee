//! Crates that run on our loop alone, with no tokio runtime anywhere.

#[macro_use(apply)]
extern crate macro_rules_attribute;

#[macro_use]
mod support;

mod databases;
mod http_client;
mod http_server;
mod http_shutdown;
mod neutral;
mod quic;
mod streams;

/// Otherwise the others would prove nothing.
#[apply(on_every_loop!)]
async fn no_tokio_runtime_is_there_to_help() {
    assert!(tokio::runtime::Handle::try_current().is_err(), "build this without tokio-context");
}
