//! A program that has been started.

use std::process::{self, ExitStatus, Output};
use std::{fmt, io};

use futures_io::AsyncRead;
use futures_util::AsyncReadExt;
use futures_util::future::try_join3;

use super::exit::Exit;
use super::{ChildStderr, ChildStdin, ChildStdout};

/// A child process, from [`Command::spawn`](super::Command::spawn).
///
/// Dropping it leaves the process running, unless
/// [`kill_on_drop`](super::Command::kill_on_drop) was set. Either way it is reaped when it ends.
///
/// ```
/// # #[cfg(unix)]
/// uvio::run(async {
///     let mut child = uvio::process::Command::new("sleep").arg("60").spawn()?;
///     child.kill().await?;
///     assert!(!child.wait().await?.success());
///     std::io::Result::Ok(())
/// })?;
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Child {
    process: Process,
    /// The child's standard input, if it was [piped](process::Stdio::piped).
    pub stdin: Option<ChildStdin>,
    /// The child's standard output, if it was piped.
    pub stdout: Option<ChildStdout>,
    /// The child's standard error, if it was piped.
    pub stderr: Option<ChildStderr>,
}

/// It has the destructor, so that the pipes can be moved out of a [`Child`].
struct Process {
    /// `None` only while it is being dropped.
    std: Option<process::Child>,
    status: Option<ExitStatus>,
    kill_on_drop: bool,
    /// Made by the first wait.
    exit: Option<Exit>,
}

impl Child {
    pub(super) fn new(mut std: process::Child, kill_on_drop: bool) -> io::Result<Self> {
        let (stdin, stdout, stderr) = (std.stdin.take(), std.stdout.take(), std.stderr.take());
        // If this fails the caller gets no handle, so the child must not run on.
        let process = Process { std: Some(std), status: None, kill_on_drop: true, exit: None };
        let mut child = Self {
            process,
            stdin: stdin.map(ChildStdin::from_std).transpose()?,
            stdout: stdout.map(ChildStdout::from_std).transpose()?,
            stderr: stderr.map(ChildStderr::from_std).transpose()?,
        };
        child.process.kill_on_drop = kill_on_drop;
        Ok(child)
    }

    /// The process id, until a wait has seen the child end; after that it may be another's.
    pub fn id(&self) -> Option<u32> {
        self.process.unreaped().map(process::Child::id)
    }

    /// The process handle, until a wait has seen the child end.
    #[cfg(windows)]
    pub fn raw_handle(&self) -> Option<std::os::windows::io::RawHandle> {
        self.process.unreaped().map(std::os::windows::io::AsRawHandle::as_raw_handle)
    }

    /// Kills the child, without waiting for it to end. One that has ended is left alone.
    ///
    /// # Errors
    ///
    /// The system refused, as when the child has become another user.
    pub fn start_kill(&mut self) -> io::Result<()> {
        self.process.kill()
    }

    /// Kills the child, and waits for it to end.
    ///
    /// # Errors
    ///
    /// Those of [`start_kill`](Self::start_kill) and [`wait`](Self::wait).
    pub async fn kill(&mut self) -> io::Result<()> {
        self.start_kill()?;
        self.wait().await.map(drop)
    }

    /// Closes [`stdin`](Self::stdin), so that the child cannot wait on it, and waits for the child
    /// to end. It does not wait for the other pipes to close. It may be cancelled, and called again.
    ///
    /// # Errors
    ///
    /// Something else has reaped the child, as the system does while `SIGCHLD` is ignored.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.stdin = None;
        loop {
            if let Some(status) = self.try_wait()? {
                return Ok(status);
            }
            let Process { std, exit, .. } = &mut self.process;
            let exit = match exit {
                Some(exit) => exit,
                None => exit.insert(Exit::watch(std.as_ref().expect("it is not being dropped"))?),
            };
            exit.news().await?;
        }
    }

    /// How the child ended, or `None` if it is still running.
    ///
    /// # Errors
    ///
    /// Those of [`wait`](Self::wait).
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.process.try_wait()
    }

    /// Like [`wait`](Self::wait), and meanwhile reads the pipes that are left to their end.
    ///
    /// # Errors
    ///
    /// Those of [`wait`](Self::wait), and of reading.
    pub async fn wait_with_output(mut self) -> io::Result<Output> {
        let (stdout, stderr) = (read_all(self.stdout.take()), read_all(self.stderr.take()));
        let (status, stdout, stderr) = try_join3(self.wait(), stdout, stderr).await?;
        Ok(Output { status, stdout, stderr })
    }
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

impl Process {
    fn unreaped(&self) -> Option<&process::Child> {
        self.std.as_ref().filter(|_| self.status.is_none())
    }

    fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        if let (Some(std), None) = (&mut self.std, self.status) {
            self.status = std.try_wait()?;
            self.exit.take_if(|_| self.status.is_some());
        }
        Ok(self.status)
    }

    fn kill(&mut self) -> io::Result<()> {
        // If something else has reaped the child, its id may be another's by now.
        match (self.try_wait(), &mut self.std) {
            (Ok(None), Some(std)) => std.kill(),
            _ => Ok(()),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.kill_on_drop
            && let Err(error) = self.kill()
        {
            crate::Exception::new("cannot kill a dropped child process").with_error(error).raise();
        }
        #[cfg(unix)]
        if matches!(self.try_wait(), Ok(None)) {
            self.std.take().into_iter().for_each(super::orphans::adopt);
        }
    }
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Process")
            .field("id", &self.unreaped().map(process::Child::id))
            .field("status", &self.status)
            .field("kill_on_drop", &self.kill_on_drop)
            .finish()
    }
}
