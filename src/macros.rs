//! The attribute macros, and what their expansions need from this crate.

/// With `policy = ...` it first sets the process's policy. The function takes no arguments, and
/// panics where [`run`](crate::run) does.
///
/// ```
/// #[uvio::main(policy = uvio::DefaultPolicy)]
/// async fn main() -> Result<(), uvio::Error> {
///     assert_eq!(uvio::get_running_loop()?.name(), "default");
///     Ok(())
/// }
/// ```
pub use uvio_macros::main;
/// The function below becomes the tests `adds::default` and, with the `uv` feature, `adds::uv`.
/// Each has a loop of its own and leaves the process's policy alone. `#[should_panic]`,
/// `#[ignore]` and `Result` outputs work as with `#[test]`.
///
/// ```
/// #[uvio::test]
/// async fn adds() {
///     assert_eq!(uvio::create_task(async { 1 + 1 }).await.unwrap(), 2);
/// }
/// ```
pub use uvio_macros::test;

/// Keeps its input if uvio has the libuv loop. A `cfg` in an expansion would ask the user's crate.
#[cfg(uv_loop)]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_uv_loop {
    ($($item:tt)*) => { $($item)* };
}

#[cfg(not(uv_loop))]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_uv_loop {
    ($($item:tt)*) => {};
}
