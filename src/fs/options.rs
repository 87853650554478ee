//! Settings for opening a file, and for its timestamps.

#[cfg(target_vendor = "apple")]
use std::os::darwin::fs::FileTimesExt;
#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
#[cfg(windows)]
use std::os::windows::fs::{FileTimesExt, OpenOptionsExt};
use std::path::Path;
use std::time::SystemTime;
use std::{fs, io};

use super::{File, cached, unblock};

/// How to open a file. At first every option is off.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("log");
/// let log = uvio::run(uvio::fs::OpenOptions::new().append(true).create(true).open(path))?;
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct OpenOptions {
    std: fs::OpenOptions,
    /// Whether opening is known to do no more than give access, which needs no disk.
    is_plain: bool,
}

macro_rules! setters {
    ($($(#[$attribute:meta])* fn $name:ident($value:ident: $type:ty) $(, plain if $is_plain:expr)?;)*) => {$(
        $(#[$attribute])*
        pub fn $name(&mut self, $value: $type) -> &mut Self {
            self.std.$name($value);
            $(self.is_plain &= $is_plain;)?
            self
        }
    )*};
}

impl OpenOptions {
    /// Options that are all off.
    pub fn new() -> Self {
        Self { std: fs::OpenOptions::new(), is_plain: true }
    }

    setters! {
        /// Allows reading.
        fn read(read: bool);
        /// Allows writing.
        fn write(write: bool);
        /// Allows writing, and puts every write at the end.
        fn append(append: bool);
        /// Empties a file that exists.
        fn truncate(truncate: bool), plain if !truncate;
        /// Creates a file that is missing.
        fn create(create: bool), plain if !create;
        /// Creates the file, and fails if anything is at its path.
        fn create_new(create_new: bool), plain if !create_new;
        /// The permission bits of a new file, before the umask. The default is `0o666`.
        #[cfg(unix)]
        fn mode(mode: u32);
        /// More flags for `open`.
        #[cfg(unix)]
        fn custom_flags(flags: i32), plain if flags == 0;
        /// More flags for `CreateFile`.
        #[cfg(windows)]
        fn custom_flags(flags: u32);
        /// The access to ask `CreateFile` for, in place of `read`, `write` and `append`.
        #[cfg(windows)]
        fn access_mode(access: u32);
        /// What others may do with the file while it is open.
        #[cfg(windows)]
        fn share_mode(share: u32);
        /// The attributes of a new file.
        #[cfg(windows)]
        fn attributes(attributes: u32);
        /// How far the server of a named pipe may act as this client.
        #[cfg(windows)]
        fn security_qos_flags(flags: u32);
    }

    /// Opens the file at `path`.
    ///
    /// # Errors
    ///
    /// Those of [`fs::OpenOptions::open`].
    pub async fn open(&self, path: impl AsRef<Path>) -> io::Result<File> {
        let path = path.as_ref();
        if self.is_plain
            && let Some(file) = cached::open(path, &self.std).await
        {
            return Ok(File { is_local: true, ..File::from_std(file) });
        }
        let (options, path) = (self.std.clone(), path.to_owned());
        unblock(move || options.open(path)).await.map(File::from_std)
    }
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl From<fs::OpenOptions> for OpenOptions {
    fn from(std: fs::OpenOptions) -> Self {
        Self { std, is_plain: false }
    }
}

/// Timestamps for [`File::set_times`]. Those that are not set stay as they are.
///
/// ```
/// let times = uvio::fs::FileTimes::new().set_modified(std::time::SystemTime::now());
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use = "the times change nothing until they are given to a file"]
pub struct FileTimes(pub(super) fs::FileTimes);

impl FileTimes {
    /// No timestamps.
    pub fn new() -> Self {
        Self::default()
    }

    /// When the file was last read.
    pub fn set_accessed(self, t: SystemTime) -> Self {
        Self(self.0.set_accessed(t))
    }

    /// When the file was last written.
    pub fn set_modified(self, t: SystemTime) -> Self {
        Self(self.0.set_modified(t))
    }

    /// When the file was made.
    #[cfg(any(windows, target_vendor = "apple"))]
    pub fn set_created(self, t: SystemTime) -> Self {
        Self(self.0.set_created(t))
    }
}
