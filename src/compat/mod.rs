//! Glue for code that was written for other runtimes.

#[cfg(feature = "axum")]
mod axum_listener;
#[cfg(feature = "tokio-context")]
pub(crate) mod tokio_context;
