//! Python's asyncio and uvloop, from the environment that `./dev bench` makes.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/bench-venv/bin/python");

/// Turns this process into the server, on the loop of `module`.
pub fn serve_echo(listener: OwnedFd, module: &str) -> io::Result<()> {
    let script = include_str!("echo.py");
    let error = Command::new(PYTHON).args(["-c", script, module]).stdin(listener).exec();
    Err(io::Error::other(format!("cannot run {PYTHON}: {error}")))
}

pub fn versions() -> Option<String> {
    let script = "import sys, uvloop; print(f'Python {sys.version.split()[0]}, uvloop {uvloop.__version__}')";
    let output = Command::new(PYTHON).args(["-c", script]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}
