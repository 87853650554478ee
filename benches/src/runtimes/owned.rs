//! Part of the `api` of each runtime whose I/O takes a buffer and hands it back. Buffers are moved,
//! never copied. `borrowed.rs` is its counterpart.

use std::ops::Range;
use std::{io, mem};

use uvio_compare::echo::{Connection, Message};

use super::fs::File;
use super::*;

/// `lend!(stream.read, buffer)`: awaits the call on a buffer, or on a range of it, and puts the
/// buffer back.
macro_rules! lend {
    ($io:ident.$call:ident, $buffer:expr) => {{
        let (result, buffer) = $io.$call(std::mem::take(&mut $buffer)).await.into();
        $buffer = buffer;
        result
    }};
    ($io:ident.$call:ident, $buffer:expr, $part:expr) => {{
        let (result, part) = $io.$call(std::mem::take(&mut $buffer).slice($part)).await.into();
        $buffer = part.into_inner();
        result
    }};
}
pub(crate) use lend;

/// The result of a call whose buffer is not wanted back.
pub fn outcome<T, B>(done: impl Into<(io::Result<T>, B)>) -> io::Result<T> {
    done.into().0
}

pub trait Buffer: AsMut<[u8]> + Default + IoBuf + IoBufMut {}
impl<B: AsMut<[u8]> + Default + IoBuf + IoBufMut> Buffer for B {}

pub struct Buffered<S>(S, Vec<u8>);

impl<S> Buffered<S> {
    pub fn new(stream: S, message: Message) -> Self {
        Self(stream, vec![0; message.buffer_size()])
    }
}

impl<S: AsyncRead + AsyncWrite> Connection for Buffered<S> {
    async fn receive(&mut self) -> io::Result<usize> {
        let stream = &mut self.0;
        lend!(stream.read, self.1)
    }

    async fn send(&mut self, part: Range<usize>) -> io::Result<()> {
        let stream = &mut self.0;
        lend!(stream.write_all, self.1, part).map(drop)
    }

    fn buffer(&self) -> &[u8] {
        &self.1
    }
}

#[allow(clippy::useless_conversion, reason = "only monoio returns a tuple already")]
pub async fn read_piece(
    file: &mut File,
    whole: &mut Vec<u8>,
    part: Range<usize>,
) -> io::Result<()> {
    let start = part.start as u64;
    let (result, piece) = file.read_exact_at(slice_mut(mem::take(whole), part), start).await.into();
    *whole = piece.into_inner();
    result
}

pub async fn write_piece(file: &mut File, piece: &'static [u8], start: usize) -> io::Result<()> {
    outcome(file.write_all_at(piece, start as u64).await)
}

/// These files have no buffer: a write that has ended is with the kernel.
pub async fn flush_file(_: &mut File) -> io::Result<()> {
    Ok(())
}
