//! The workloads that `uvio-compare` lacks. Those in `portable/` are compiled once for each
//! runtime, as a module of it.

pub mod certificate;
pub mod sleeping;

use uvio_compare::client::Script;
use uvio_compare::echo::Message;

/// Messages of `size` bytes. They are leaked, so that io_uring runtimes can send them with no copy.
pub fn script(size: usize) -> &'static Script {
    Box::leak(Box::new(Script::new(Message::whole(size))))
}
