//! Child processes.

use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::thread;

use futures::future::{join_all, try_join};
use futures::io::BufReader;
use futures::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use rustix::process::{Pid, test_kill_process};
use uvio::process::{Child, Command};
use uvio::signal::unix::{SignalKind, signal};

use crate::signals::{disposition, set_disposition};
use crate::support::{ms, numbered_bytes};

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id().unwrap().cast_signed()).unwrap()
}

/// A zombie still takes signals.
fn wait_until_reaped(pid: Pid) {
    while test_kill_process(pid).is_ok() {
        thread::sleep(ms(2));
    }
}

#[apply(on_every_loop!)]
async fn output_has_the_status_and_both_streams() -> io::Result<()> {
    let mut command = shell("echo $0 $WORD; pwd >&2; exit 3");
    let output = command.arg0("name").env("WORD", "word").current_dir("/").output().await?;
    assert_eq!(output.status.code(), Some(3));
    assert_eq!((&*output.stdout, &*output.stderr), (&b"name word\n"[..], &b"/\n"[..]));
    Ok(())
}

#[apply(on_every_loop!)]
async fn waiting_can_be_cancelled_and_repeated() -> io::Result<()> {
    let mut child = shell("read line; exit 4").spawn()?;
    let stdin = child.stdin.take();
    assert!(uvio::wait_for(child.wait(), ms(5)).await.is_err());
    assert_eq!(child.try_wait()?, None);
    drop(stdin);
    assert_eq!(child.wait().await?.code(), Some(4));
    child.kill().await?;
    assert_eq!((child.wait().await?.code(), child.id()), (Some(4), None));
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_wait_ends_while_a_grandchild_holds_the_pipe() -> io::Result<()> {
    let mut child = shell("exec 3<&0; cat <&3 & echo started; wait").spawn()?;
    let mut stdin = child.stdin.take().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    let mut text = String::new();
    stdout.read_line(&mut text).await?;
    child.kill().await?;
    assert_eq!(child.wait().await?.signal(), Some(libc::SIGKILL));
    stdin.write_all(b"still here").await?;
    stdin.close().await?;
    stdout.read_to_string(&mut text).await?;
    assert_eq!(text, "started\nstill here");
    Ok(())
}

#[apply(on_every_loop!)]
async fn megabytes_pass_through_cat() -> io::Result<()> {
    let (mut child, bytes) = (shell("cat").spawn()?, numbered_bytes(4 << 20));
    let mut stdin = child.stdin.take().unwrap();
    let feed = async {
        stdin.write_all(&bytes).await?;
        stdin.close().await
    };
    let ((), output) = try_join(feed, child.wait_with_output()).await?;
    assert!(output.stdout == bytes);
    assert_eq!(stdin.write(b"x").await.unwrap_err().kind(), ErrorKind::BrokenPipe);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_child_can_open_its_stdio_by_path() -> io::Result<()> {
    let mut child = shell("cat /dev/stdin > /dev/stdout").spawn()?;
    child.stdin.as_mut().unwrap().write_all(b"by path").await?;
    assert_eq!(child.wait_with_output().await?.stdout, b"by path");
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_pipe_handed_to_the_next_child_blocks_again() -> io::Result<()> {
    let mut first = shell("sleep 0.05; echo late").spawn()?;
    let pipe: Stdio = first.stdout.take().unwrap().try_into()?;
    let output = Command::new("cat").stdin(pipe).output().await?;
    assert_eq!((output.status.code(), &*output.stdout), (Some(0), &b"late\n"[..]));
    first.wait().await.map(drop)
}

#[apply(on_every_loop!)]
async fn many_children_each_get_their_own_status() {
    let runs = (0..20).map(|code| shell(&format!("exit {code}")).status());
    let codes = join_all(runs).await.into_iter().map(|status| status.unwrap().code().unwrap());
    assert!(codes.eq(0..20));
}

#[apply(on_every_loop!)]
async fn sigchld_stays_the_programs_own() -> io::Result<()> {
    shell("sleep 0.01").status().await?;
    assert_eq!(disposition(libc::SIGCHLD), libc::SIG_DFL);
    let mut watcher = signal(SignalKind::child())?;
    let (heard, status) = futures::join!(watcher.recv(), shell("sleep 0.01; exit 5").status());
    assert_eq!((heard, status?.code()), (Some(()), Some(5)));
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_child_that_the_system_reaps_is_an_error_not_a_hang() {
    set_disposition(libc::SIGCHLD, libc::SIG_IGN);
    let error = shell("sleep 0.02").kill_on_drop(true).status().await.unwrap_err();
    assert_eq!(error.raw_os_error(), Some(libc::ECHILD));
    // The leak checker waits for a child of its own at exit.
    set_disposition(libc::SIGCHLD, libc::SIG_DFL);
}

#[apply(on_every_loop!)]
fn a_dropped_child_is_reaped_after_its_loop_has_closed() -> io::Result<()> {
    let mut bystander = std::process::Command::new("true").spawn()?;
    let (pid, stdin) = uvio::run(async {
        let mut child = shell("cat").spawn().unwrap();
        let stdin = child.stdin.take();
        assert!(uvio::wait_for(child.wait(), ms(1)).await.is_err());
        (pid(&child), stdin)
    });
    thread::sleep(ms(10));
    assert!(test_kill_process(pid).is_ok(), "dropping killed it");
    drop(stdin);
    wait_until_reaped(pid);
    assert!(bystander.wait()?.success());
    Ok(())
}

#[apply(on_every_loop!)]
async fn kill_on_drop_kills_and_reaps() -> io::Result<()> {
    let child = Command::new("sleep").arg("600").kill_on_drop(true).spawn()?;
    let pid = pid(&child);
    drop(child);
    wait_until_reaped(pid);
    Ok(())
}

#[apply(on_every_loop!)]
fn a_child_outlives_the_loop_that_first_waited() -> io::Result<()> {
    let mut child = shell("read line; exit 6").spawn()?;
    let stdin = child.stdin.take();
    assert!(uvio::run(async { uvio::wait_for(child.wait(), ms(1)).await }).is_err());
    drop(stdin);
    assert_eq!(uvio::run(child.wait())?.code(), Some(6));
    Ok(())
}

#[test]
fn a_missing_program_or_directory_is_named() {
    let error = Command::new("uvio-no-such-program").spawn().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.to_string().contains("uvio-no-such-program"), "{error}");
    let error = shell("true").current_dir("/uvio-no-such-folder").spawn().unwrap_err();
    assert!(error.to_string().contains("/uvio-no-such-folder"), "{error}");
}
