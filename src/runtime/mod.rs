//! Picks a loop, and runs a program on it.

mod callback;
mod debug;
mod handle;
mod host;
mod policy;
mod remote;
mod runner;

pub use callback::Callback;
pub use handle::{Loop, get_running_loop};
#[cfg(uv_loop)]
pub use policy::UvPolicy;
pub use policy::{
    DefaultPolicy, EventLoopPolicy, get_event_loop, get_event_loop_policy, new_event_loop,
    new_event_loop_or, set_event_loop, set_event_loop_policy,
};
pub use remote::LoopHandle;
pub use runner::{Runner, run, try_run};
