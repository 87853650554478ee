use std::fs::File;
use std::io::{self, ErrorKind, Seek, Write};

use futures::try_join;
use uvio::io::{AsyncReadExt, AsyncWriteExt};
use uvio::net::UnixStream;

use super::*;

fn file_with(bytes: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    Ok(file)
}

#[apply(on_every_loop!)]
async fn sends_the_range_in_order_with_other_writes() -> io::Result<()> {
    let bytes = numbered(12 << 20);
    let mut file = file_with(&bytes)?;
    let (mut client, mut server) = pair().await?;
    let send = async {
        client.write_all(b"head").await?;
        assert_eq!(client.sendfile(&file, 7, 1000).await?, 1000);
        assert_eq!(client.sendfile(&file, 5, u64::MAX).await?, bytes.len() as u64 - 5);
        for (offset, length) in [(0, 0), (1 << 30, 1), (u64::MAX, u64::MAX), (u64::MAX / 2 - 9, 5)]
        {
            assert_eq!(client.sendfile(&file, offset, length).await?, 0);
        }
        client.close().await
    };
    let mut received = Vec::new();
    try_join!(send, server.read_to_end(&mut received))?;
    assert!(received == [b"head", &bytes[7..1007], &bytes[5..]].concat());
    assert_eq!(file.stream_position()?, bytes.len() as u64);
    Ok(())
}

#[cfg(target_os = "linux")]
#[apply(on_every_loop!)]
async fn a_file_that_the_kernel_cannot_send_is_copied() -> io::Result<()> {
    let (left, mut right) = UnixStream::pair()?;
    left.sendfile(File::open("/proc/self/cmdline")?, 0, u64::MAX).await?;
    drop(left);
    let mut received = Vec::new();
    right.read_to_end(&mut received).await?;
    assert_eq!(received, std::fs::read("/proc/self/cmdline")?);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_closed_peer_or_a_pipe_is_an_error() -> io::Result<()> {
    restore_sigpipe();
    let (left, right) = UnixStream::pair()?;
    let (pipe, _writer) = io::pipe()?;
    assert_fails(left.sendfile(pipe, 0, 1).await, ErrorKind::InvalidInput, "at an offset");
    drop(right);
    assert!(is_disconnect(&left.sendfile(file_with(b"a")?, 0, 1).await.unwrap_err()));
    Ok(())
}
