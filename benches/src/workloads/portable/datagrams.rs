//! UDP, between two sockets of one loop.

use std::io;

use uvio_compare::client::Script;
use uvio_compare::echo::Message;
use uvio_compare::job::{Job, Tally, check};

use super::api::net::UdpSocket;
use super::api::{self, spawn};

const BATCH: usize = 32;

/// An operation sends `job.size` bytes to another task, which sends them back.
pub async fn single(job: Job) -> io::Result<Tally> {
    let (near, far) = pair().await?;
    spawn(async move {
        let mut buffer = vec![0; job.size + 1];
        while let Ok(length) = far.recv(&mut buffer).await
            && far.send(&buffer[..length]).await.is_ok()
        {}
    });
    let (script, mut buffer) = (Script::new(Message::whole(job.size)), vec![0; job.size + 1]);
    job.repeat(async || {
        for message in (0..BATCH).map(|turn| script.message(turn)) {
            near.send(message).await?;
            let length = near.recv(&mut buffer).await?;
            check(buffer[..length] == *message, "the wrong datagram came back")?;
        }
        Ok(BATCH)
    })
    .await
}

/// Sends a batch of datagrams of `job.size` bytes, then receives it. An operation is one datagram.
pub async fn batched(job: Job) -> io::Result<Tally> {
    // A batch that overflowed the socket's buffer would lose datagrams.
    let count = BATCH.min(64 * 1024 / job.size).max(1);
    let ((near, far), script) = (pair().await?, Script::new(Message::whole(job.size)));
    let datagrams = Vec::from_iter((0..count).map(|turn| (script.message(turn), None)));
    let (mut buffers, mut received) = (vec![vec![0; job.size + 1]; count], Vec::new());
    job.repeat(async || {
        let (mut sent, mut checked) = (0, 0);
        while sent < count {
            sent += api::send_datagrams(&near, &datagrams[sent..]).await?;
        }
        while checked < count {
            api::receive_datagrams(&far, &mut buffers, &mut received).await?;
            for (buffer, &(length, _)) in buffers.iter().zip(&received) {
                check(buffer[..length] == *script.message(checked), "the wrong datagram came")?;
                checked += 1;
            }
        }
        Ok(count)
    })
    .await
}

async fn pair() -> io::Result<(UdpSocket, UdpSocket)> {
    let (near, far) =
        (UdpSocket::bind("127.0.0.1:0").await?, UdpSocket::bind("127.0.0.1:0").await?);
    near.connect(far.local_addr()?).await?;
    far.connect(near.local_addr()?).await?;
    Ok((near, far))
}
