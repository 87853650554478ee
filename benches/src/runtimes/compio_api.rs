//! What the portable workloads use, as a compio program would write it.

use std::io;
use std::ops::Range;
use std::process::{Output, Stdio};
use std::rc::Rc;

use compio::buf::Slice;
use compio::runtime::Runtime;
use synchrony::unsync::mutex::Mutex;

#[path = "local_tasks.rs"]
mod local_tasks;
#[path = "owned.rs"]
mod owned;

pub use super::portable::sums::join_in_order as gather;
pub use compio::buf::{IntoInner, IoBuf, IoBufMut};
pub use compio::io::{
    AsyncRead, AsyncReadAtExt, AsyncReadExt, AsyncWrite, AsyncWriteAtExt, AsyncWriteExt,
};
pub use compio::runtime::spawn_blocking;
pub use compio::{fs, net, process};
pub use local_tasks::*;
pub use owned::*;

/// io_uring waits for a blocking socket itself, and compio's own sockets are such.
pub fn is_on_io_uring() -> bool {
    Runtime::with_current(|it| it.driver_type().is_iouring())
}

pub fn one_byte() -> [u8; 1] {
    [0]
}

fn slice_mut(buffer: Vec<u8>, part: Range<usize>) -> Slice<Vec<u8>> {
    buffer.slice(part)
}

pub async fn pipe() -> io::Result<(fs::pipe::Sender, fs::pipe::Receiver)> {
    fs::pipe::anonymous().await.map(|(reader, writer)| (writer, reader))
}

pub fn shared_lock(value: usize) -> Rc<Mutex<usize>> {
    Rc::new(Mutex::new(value))
}

/// Asks for the two pipes that `output` makes by itself on the other runtimes.
pub async fn output(command: &mut process::Command) -> io::Result<Output> {
    let Ok(command) = command.stdout(Stdio::piped());
    let Ok(command) = command.stderr(Stdio::piped());
    command.output().await
}
