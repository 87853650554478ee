//! Which kind of loop a program gets, and which loop each thread has.

use std::cell::RefCell;
use std::env;
use std::sync::Arc;

use crate::lock::Mutex;
use crate::{DefaultLoop, Error, Loop, get_running_loop};

static POLICY: Mutex<Option<Arc<dyn EventLoopPolicy>>> = Mutex::new(None);

thread_local! {
    static THREAD_LOOP: RefCell<Option<Loop>> = const { RefCell::new(None) };
}

/// Makes the loops of a process. A closure that returns a loop is a policy too.
///
/// ```
/// use uvio::{DefaultLoop, Loop};
///
/// uvio::set_event_loop_policy(|| Loop::new(DefaultLoop::new()?));
/// assert_eq!(uvio::new_event_loop()?.name(), "default");
/// # Ok::<(), uvio::Error>(())
/// ```
pub trait EventLoopPolicy: Send + Sync {
    /// Makes a loop for the calling thread.
    ///
    /// # Errors
    ///
    /// The system refused, as when the process is out of descriptors.
    fn new_event_loop(&self) -> Result<Loop, Error>;
}

impl<F: Fn() -> Result<Loop, Error> + Send + Sync> EventLoopPolicy for F {
    fn new_event_loop(&self) -> Result<Loop, Error> {
        self()
    }
}

/// Makes a [`DefaultLoop`].
#[derive(Clone, Copy, Debug, Default)]
pub struct DefaultPolicy;

impl EventLoopPolicy for DefaultPolicy {
    fn new_event_loop(&self) -> Result<Loop, Error> {
        Loop::new(DefaultLoop::new()?)
    }
}

/// Makes a [`UvLoop`](crate::UvLoop).
#[cfg(uv_loop)]
#[derive(Clone, Copy, Debug, Default)]
pub struct UvPolicy;

#[cfg(uv_loop)]
impl EventLoopPolicy for UvPolicy {
    fn new_event_loop(&self) -> Result<Loop, Error> {
        Loop::new(crate::UvLoop::new()?)
    }
}

/// Sets the policy of the whole process. Loops that exist stay as they are.
pub fn set_event_loop_policy(policy: impl EventLoopPolicy + 'static) {
    let _previous = POLICY.lock().replace(Arc::new(policy));
}

/// The policy of the process. Until one is set, it follows `UVIO_LOOP`.
pub fn get_event_loop_policy() -> Arc<dyn EventLoopPolicy> {
    POLICY.lock().clone().unwrap_or_else(|| Arc::new(|| from_environment(&DefaultPolicy)))
}

/// Makes a loop of the kind that the policy chooses, or else `UVIO_LOOP`, or else a default loop.
///
/// # Errors
///
/// `UVIO_LOOP` names no loop of this build, or the system refused.
pub fn new_event_loop() -> Result<Loop, Error> {
    new_event_loop_or(&DefaultPolicy)
}

/// Like [`new_event_loop`], for a library that prefers another loop when its user has chosen none.
///
/// # Errors
///
/// Those of [`new_event_loop`].
pub fn new_event_loop_or(fallback: &dyn EventLoopPolicy) -> Result<Loop, Error> {
    let policy = POLICY.lock().clone();
    policy.map_or_else(|| from_environment(fallback), |policy| policy.new_event_loop())
}

fn from_environment(fallback: &dyn EventLoopPolicy) -> Result<Loop, Error> {
    let value = env::var_os("UVIO_LOOP").unwrap_or_default();
    let value = value.to_string_lossy();
    match &*value.trim().to_ascii_lowercase() {
        "" => fallback.new_event_loop(),
        "default" => DefaultPolicy.new_event_loop(),
        #[cfg(uv_loop)]
        "uv" => UvPolicy.new_event_loop(),
        #[cfg(not(uv_loop))]
        "uv" => Err(Error::UvUnavailable),
        _ => Err(Error::UnknownLoop(value.into_owned())),
    }
}

/// The running loop, or else this thread's loop, which is made if the thread has no open one.
///
/// ```
/// assert_eq!(uvio::get_event_loop()?, uvio::get_event_loop()?);
/// # Ok::<(), uvio::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`new_event_loop`].
pub fn get_event_loop() -> Result<Loop, Error> {
    let own =
        || THREAD_LOOP.try_with(|own| own.borrow().clone()).ok()?.filter(|own| !own.is_closed());
    if let Some(found) = get_running_loop().ok().or_else(own) {
        return Ok(found);
    }
    new_event_loop().inspect(|new| set_event_loop(new.clone()))
}

/// Sets the loop that [`get_event_loop`] returns on this thread, or with `None` forgets it.
pub fn set_event_loop(event_loop: impl Into<Option<Loop>>) {
    // A thread that is exiting has nowhere left to keep it.
    let _ = THREAD_LOOP.try_with(|own| own.replace(event_loop.into()));
}
