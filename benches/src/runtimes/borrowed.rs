//! Part of the `api` of each runtime whose I/O borrows a buffer. `owned.rs` is its counterpart.

use std::io;
use std::ops::Range;
use std::process::Output;

use super::fs::File;
use super::process::Command;
use super::{AsyncReadExt, AsyncWriteExt};

pub use std::convert::identity as outcome;

/// `lend!(stream.read, buffer)`: awaits the call on a buffer, or on a range of it. It is a macro
/// so that it adds nothing to a task's size.
macro_rules! lend {
    ($io:ident.$call:ident, $buffer:expr $(, $part:expr)?) => {
        $io.$call(&mut AsMut::<[u8]>::as_mut(&mut $buffer)[..]$([$part])?).await
    };
}
pub(crate) use lend;

pub trait Buffer: AsMut<[u8]> {}
impl<B: AsMut<[u8]>> Buffer for B {}

pub fn one_byte() -> [u8; 1] {
    [0]
}

pub fn is_on_io_uring() -> bool {
    false
}

// The pieces of a file come in order, so its cursor is already at each.

pub async fn read_piece(file: &mut File, whole: &mut [u8], part: Range<usize>) -> io::Result<()> {
    file.read_exact(&mut whole[part]).await.map(drop)
}

pub async fn write_piece(file: &mut File, piece: &[u8], _start: usize) -> io::Result<()> {
    file.write_all(piece).await
}

pub async fn flush_file(file: &mut File) -> io::Result<()> {
    file.flush().await
}

pub async fn output(command: &mut Command) -> io::Result<Output> {
    command.output().await
}
