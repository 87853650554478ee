use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Removes a socket file when dropped, unless another has taken its place. Drop it before its
/// socket: while that is open, no other file can have this one's identity.
#[derive(Debug)]
pub(crate) struct SocketFile {
    path: PathBuf,
    identity: (u64, u64),
}

impl SocketFile {
    /// An abstract name has no file.
    pub(crate) fn at(path: &Path) -> Option<Self> {
        Some(Self { identity: Self::identify(path)?, path: std::path::absolute(path).ok()? })
    }

    fn identify(path: &Path) -> Option<(u64, u64)> {
        fs::symlink_metadata(path).ok().map(|file| (file.dev(), file.ino()))
    }
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        if Self::identify(&self.path) == Some(self.identity)
            && let Err(error) = fs::remove_file(&self.path)
        {
            let message = format!("cannot remove the socket file {}", self.path.display());
            crate::Exception::new(message).with_error(error).raise();
        }
    }
}
