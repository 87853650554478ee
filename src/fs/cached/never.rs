//! Other systems cannot tell whether a call on a file would block.

use std::fs::{File, Metadata, OpenOptions};
use std::future::{Ready, ready};
use std::io;
use std::path::Path;

use crate::io::traits::Unfilled;

pub(crate) fn metadata(_: &Path) -> Ready<Option<io::Result<Metadata>>> {
    ready(None)
}

pub(crate) fn may_answer() -> Ready<bool> {
    ready(false)
}

pub(crate) fn open(_: &Path, _: &OpenOptions) -> Ready<Option<File>> {
    ready(None)
}

pub(crate) fn read(_: &Path) -> Ready<Option<io::Result<Vec<u8>>>> {
    ready(None)
}

pub(crate) fn is_plain_file(_: &File) -> bool {
    false
}

#[derive(Default)]
pub(crate) struct CachedReads(());

impl CachedReads {
    pub(crate) fn read(
        &mut self,
        _: &File,
        _: &mut Unfilled<'_>,
        _limit: usize,
    ) -> Option<io::Result<usize>> {
        None
    }
}
