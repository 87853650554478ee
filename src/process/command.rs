//! Describes a program to run, and starts it.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
#[cfg(unix)]
use std::os::unix::process::CommandExt;
#[cfg(windows)]
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{self, ExitStatus, Output, Stdio};

use super::Child;

/// A program to run: [`std::process::Command`] with async waiting and pipes.
///
/// ```
/// # #[cfg(unix)] {
/// let output = uvio::run(uvio::process::Command::new("echo").arg("hello").output())?;
/// assert_eq!(output.stdout, b"hello\n");
/// # }
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Command {
    std: process::Command,
    kill_on_drop: bool,
}

/// Passes each setter on to std's command.
macro_rules! setters {
    ($(
        $(#[$attribute:meta])*
        fn $name:ident $([$($generics:tt)*])? ($($value:ident: $type:ty),*);
    )*) => {$(
        $(#[$attribute])*
        pub fn $name $(<$($generics)*>)? (&mut self, $($value: $type),*) -> &mut Self {
            self.std.$name($($value),*);
            self
        }
    )*};
}

impl Command {
    /// A command with no arguments, and this process's environment and directory. A `program`
    /// that is not a path is looked for in `PATH`.
    pub fn new<S: AsRef<OsStr>>(program: S) -> Self {
        process::Command::new(program).into()
    }

    /// The command of std that this one wraps.
    pub fn as_std(&self) -> &process::Command {
        &self.std
    }

    /// The command of std that this one wraps.
    pub fn as_std_mut(&mut self) -> &mut process::Command {
        &mut self.std
    }

    /// The command of std, which knows nothing of [`kill_on_drop`](Self::kill_on_drop).
    pub fn into_std(self) -> process::Command {
        self.std
    }

    setters! {
        /// Adds an argument. No shell sees it.
        fn arg[S: AsRef<OsStr>](arg: S);
        /// Adds several arguments.
        fn args[I: IntoIterator<Item = S>, S: AsRef<OsStr>](args: I);
        /// Sets an environment variable.
        fn env[K: AsRef<OsStr>, V: AsRef<OsStr>](key: K, val: V);
        /// Sets several environment variables.
        fn envs[I: IntoIterator<Item = (K, V)>, K: AsRef<OsStr>, V: AsRef<OsStr>](vars: I);
        /// Keeps an environment variable from the child.
        fn env_remove[K: AsRef<OsStr>](key: K);
        /// Keeps every environment variable from the child, but for those set after this.
        fn env_clear();
        /// Sets the child's working directory.
        fn current_dir[P: AsRef<Path>](dir: P);
        /// Sets the child's standard input. The default is this process's.
        fn stdin[T: Into<Stdio>](cfg: T);
        /// Sets the child's standard output. The default is this process's.
        fn stdout[T: Into<Stdio>](cfg: T);
        /// Sets the child's standard error. The default is this process's.
        fn stderr[T: Into<Stdio>](cfg: T);
        /// Runs the child as this user.
        #[cfg(unix)]
        fn uid(id: u32);
        /// Runs the child in this group.
        #[cfg(unix)]
        fn gid(id: u32);
        /// Sets the name that the child sees as its own.
        #[cfg(unix)]
        fn arg0[S: AsRef<OsStr>](arg: S);
        /// Puts the child in a process group. Zero makes a new one, out of reach of Ctrl-C.
        #[cfg(unix)]
        fn process_group(pgroup: i32);
        /// Adds text to the command line, without quoting it.
        #[cfg(windows)]
        fn raw_arg[S: AsRef<OsStr>](text_to_append_as_is: S);
        /// Sets the flags for `CreateProcess`.
        #[cfg(windows)]
        fn creation_flags(flags: u32);
    }

    /// Kills the child if its [`Child`] is dropped first. By default it runs on.
    pub fn kill_on_drop(&mut self, kill_on_drop: bool) -> &mut Self {
        self.kill_on_drop = kill_on_drop;
        self
    }

    /// What [`kill_on_drop`](Self::kill_on_drop) has set.
    pub fn get_kill_on_drop(&self) -> bool {
        self.kill_on_drop
    }

    /// Starts the program. It needs no running loop.
    ///
    /// # Errors
    ///
    /// Those of [`process::Command::spawn`]. `NotFound` and `PermissionDenied` name the program,
    /// and the working directory if one was set.
    pub fn spawn(&mut self) -> io::Result<Child> {
        let child = self.std.spawn().map_err(|error| self.explain(error))?;
        Child::new(child, self.kill_on_drop)
    }

    /// Starts the program now, and returns a future of how it ends. Pipes to it are closed.
    ///
    /// # Errors
    ///
    /// Those of [`spawn`](Self::spawn) and [`Child::wait`].
    pub fn status(&mut self) -> impl Future<Output = io::Result<ExitStatus>> + use<> {
        let child = self.spawn();
        async {
            let mut child = child?;
            (child.stdout, child.stderr) = (None, None);
            child.wait().await
        }
    }

    /// Starts the program now, and returns a future of how it ends and all that it prints. This
    /// sets its standard output and error to pipes, whatever they were.
    ///
    /// # Errors
    ///
    /// Those of [`spawn`](Self::spawn) and [`Child::wait_with_output`].
    pub fn output(&mut self) -> impl Future<Output = io::Result<Output>> + use<> {
        let child = self.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        async { child?.wait_with_output().await }
    }

    fn explain(&self, error: io::Error) -> io::Error {
        if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) {
            return error;
        }
        // The system's error does not say which of the two is at fault.
        let place = self.std.get_current_dir().map(|dir| format!(" in {dir:?}"));
        let (program, place) = (self.std.get_program(), place.unwrap_or_default());
        io::Error::new(error.kind(), format!("cannot run {program:?}{place}: {error}"))
    }
}

impl From<process::Command> for Command {
    fn from(std: process::Command) -> Self {
        Self { std, kill_on_drop: false }
    }
}
