//! Glue for code that was written for other runtimes.
//!
//! Much needs none. Streams have the [I/O traits](crate::io) of futures, tokio and hyper;
//! [`Loop`](crate::Loop) has futures' `Spawn` and `LocalSpawn`, and
//! [`LoopHandle`](crate::LoopHandle) has `Spawn`. Each module here needs the feature of its name.
//!
//! ```
//! use futures::task::LocalSpawnExt;
//!
//! let event_loop = uvio::new_event_loop()?;
//! let sum = event_loop.spawn_local_with_handle(async { 1 + 1 }).unwrap();
//! assert_eq!(event_loop.run_until_complete(sum)?, 2);
//! # Ok::<(), uvio::Error>(())
//! ```

#[cfg(feature = "axum")]
mod axum_listener;
#[cfg(feature = "http")]
pub mod http;
#[cfg(feature = "hyper")]
pub mod hyper;
#[cfg(feature = "quinn")]
pub mod quinn;
mod spawn;
#[cfg(feature = "tokio-context")]
pub(crate) mod tokio_context;
