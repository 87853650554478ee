//! Standard input, output and error.

use std::io::{self, Read, Write};
use std::process::Stdio;
use std::thread;

use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use uvio::io::{stderr, stdin, stdout};

use crate::support::{ms, numbered_bytes, subprocess};

#[apply(on_every_loop!)]
fn a_timed_out_read_delays_no_exit_and_changes_no_flags() -> io::Result<()> {
    let file = tempfile::tempfile()?;
    for input in [Stdio::piped(), file.into(), Stdio::null()] {
        let mut command = subprocess(|| {
            uvio::run(async {
                let read = uvio::wait_for(stdin().read(&mut [0; 8]), ms(10)).await;
                assert!(matches!(read, Err(_) | Ok(Ok(0))));
                stdout().write_all(b"first").await.unwrap();
                stdout().flush().await.unwrap();
                #[cfg(unix)]
                for flags in [rustix::fs::fcntl_getfl(stdin()), rustix::fs::fcntl_getfl(stdout())] {
                    assert!(!flags.unwrap().contains(rustix::fs::OFlags::NONBLOCK));
                }
                io::stdout().write_all(&numbered_bytes(1 << 20)).unwrap();
            });
        });
        let mut child = command.stdin(input).stdout(Stdio::piped()).spawn()?;
        let _idle = child.stdin.take();
        thread::sleep(ms(50));
        let output = child.wait_with_output()?;
        assert!(output.status.success());
        assert!(output.stdout == [&b"first"[..], &numbered_bytes(1 << 20)].concat());
    }
    Ok(())
}

#[apply(on_every_loop!)]
fn a_cancelled_read_keeps_its_bytes_for_a_new_handle_on_a_new_loop() -> io::Result<()> {
    let mut command = subprocess(|| {
        assert!(uvio::run(async { stdin().read(&mut [0; 100]).now_or_never() }).is_none());
        println!();
        uvio::run(async {
            let (mut start, mut rest) = ([0; 4], String::new());
            stdin().read_exact(&mut start).await.unwrap();
            stdin().read_to_string(&mut rest).await.unwrap();
            assert_eq!((&start, &*rest), (b"all ", "of it"));
        });
    });
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdout.as_mut().unwrap().read_exact(&mut [0])?;
    child.stdin.take().unwrap().write_all(b"all of it")?;
    assert!(child.wait()?.success());
    Ok(())
}

#[apply(on_every_loop!)]
fn unflushed_output_arrives_in_order_by_the_end_of_the_run() -> io::Result<()> {
    let mut command = subprocess(|| {
        uvio::run(async {
            for piece in numbered_bytes(1 << 20).chunks(100) {
                stdout().write_all(piece).await.unwrap();
            }
            stderr().write_all(b"done").await.unwrap();
        });
    });
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    thread::sleep(ms(100));
    let output = child.wait_with_output()?;
    assert_eq!(output.stderr, b"done");
    assert!(output.stdout == numbered_bytes(1 << 20));
    Ok(())
}

#[apply(on_every_loop!)]
fn output_that_cannot_be_delivered_is_reported() -> io::Result<()> {
    let (reader, writer) = io::pipe()?;
    drop(reader);
    let mut command = subprocess(|| uvio::run(stdout().write_all(b"unread\n")).unwrap());
    let report = String::from_utf8(command.stdout(writer).output()?.stderr).unwrap();
    assert!(report.contains("bytes written to standard output were lost"), "{report}");
    Ok(())
}

#[cfg(unix)]
#[apply(on_every_loop!)]
fn stdio_that_was_inherited_non_blocking_still_waits() -> io::Result<()> {
    let mut command = subprocess(|| {
        rustix::io::ioctl_fionbio(stdin(), true).unwrap();
        rustix::io::ioctl_fionbio(stdout(), true).unwrap();
        uvio::run(futures::io::copy(stdin(), &mut stdout())).unwrap();
    });
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    thread::sleep(ms(50));
    child.stdin.take().unwrap().write_all(&numbered_bytes(256 << 10))?;
    thread::sleep(ms(20));
    assert!(child.wait_with_output()?.stdout == numbered_bytes(256 << 10));
    Ok(())
}
