//! Operations on a path, each one job on another thread unless the answer is cached.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use super::{cached, unblock};

/// Defines the async form of a function of std whose arguments are all paths. `$cached` is tried
/// first.
macro_rules! on_paths {
    ($(
        $(#[$attribute:meta])*
        fn $name:ident($($path:ident),+) -> $output:ty = $std:path $(, unless $cached:expr)?;
    )*) => {$(
        $(#[$attribute])*
        ///
        /// # Errors
        ///
        #[doc = concat!("Those of [`", stringify!($std), "`].")]
        pub async fn $name($($path: impl AsRef<Path>),+) -> io::Result<$output> {
            $(let $path = $path.as_ref();)+
            $(if let Some(result) = $cached.await {
                return result;
            })?
            $(let $path = $path.to_owned();)+
            unblock(move || $std($($path),+)).await
        }
    )*};
}

on_paths! {
    /// The absolute form of `path`, with every symbolic link resolved.
    fn canonicalize(path) -> PathBuf = fs::canonicalize;
    /// Copies a file's contents and permissions, replacing `to`. Returns the number of bytes.
    fn copy(from, to) -> u64 = fs::copy;
    /// Makes a directory, whose parent must exist.
    fn create_dir(path) -> () = fs::create_dir;
    /// Makes a directory and any parents that are missing.
    fn create_dir_all(path) -> () = fs::create_dir_all;
    /// Gives the file `original` a second name.
    fn hard_link(original, link) -> () = fs::hard_link;
    /// Describes what `path` leads to, following symbolic links.
    fn metadata(path) -> Metadata = fs::metadata, unless cached::metadata(path);
    /// Reads a whole file.
    fn read(path) -> Vec<u8> = fs::read, unless cached::read(path);
    /// Where a symbolic link points.
    fn read_link(path) -> PathBuf = fs::read_link;
    /// Reads a whole file as UTF-8.
    fn read_to_string(path) -> String = fs::read_to_string, unless cached_text(path);
    /// Removes an empty directory.
    fn remove_dir(path) -> () = fs::remove_dir;
    /// Removes a directory and all that is in it, without following symbolic links.
    fn remove_dir_all(path) -> () = fs::remove_dir_all;
    /// Removes a file.
    fn remove_file(path) -> () = fs::remove_file;
    /// Moves a file or directory, replacing `to`.
    fn rename(from, to) -> () = fs::rename;
    /// Makes `link` a symbolic link to `original`.
    #[cfg(unix)]
    fn symlink(original, link) -> () = std::os::unix::fs::symlink;
    /// Makes `link` a symbolic link to the directory `original`.
    #[cfg(windows)]
    fn symlink_dir(original, link) -> () = std::os::windows::fs::symlink_dir;
    /// Makes `link` a symbolic link to the file `original`.
    #[cfg(windows)]
    fn symlink_file(original, link) -> () = std::os::windows::fs::symlink_file;
    /// Describes `path` itself, even if it is a symbolic link.
    fn symlink_metadata(path) -> Metadata = fs::symlink_metadata;
    /// Whether `path` leads to anything. Not being allowed to look is an error.
    fn try_exists(path) -> bool = fs::exists;
}

async fn cached_text(path: &Path) -> Option<io::Result<String>> {
    // Reading invalid bytes again gives std's own error.
    let decode = |bytes| String::from_utf8(bytes).or_else(|bad| io::read_to_string(bad.as_bytes()));
    Some(cached::read(path).await?.and_then(decode))
}

/// Changes the permissions of what `path` leads to.
///
/// # Errors
///
/// Those of [`fs::set_permissions`].
pub async fn set_permissions(path: impl AsRef<Path>, perm: Permissions) -> io::Result<()> {
    let path = path.as_ref().to_owned();
    unblock(move || fs::set_permissions(path, perm)).await
}

/// Makes `contents` the whole of a file, creating it if need be. A `Vec` or `String` is not copied.
///
/// # Errors
///
/// Those of [`fs::write`].
pub async fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let (path, contents) = (path.as_ref().to_owned(), into_bytes(contents));
    unblock(move || fs::write(path, contents)).await
}

fn into_bytes(contents: impl AsRef<[u8]>) -> Vec<u8> {
    castaway::match_type!(contents, {
        Vec<u8> as bytes => bytes,
        String as text => text.into_bytes(),
        other => other.as_ref().to_vec(),
    })
}
