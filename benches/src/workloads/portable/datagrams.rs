//! UDP, between two sockets of one loop.

use std::io;

use uvio_compare::job::{Job, Tally, check};

use super::api::*;
use crate::workloads::script;

pub(super) const BATCH: usize = 32;

/// An operation sends `job.size` bytes to another task, which sends them back.
pub async fn single(job: Job) -> io::Result<Tally> {
    let (near, far) = pair()?;
    detach(async move {
        let mut buffer = vec![0; job.size + 1];
        while let Ok(length) = lend!(far.recv, buffer)
            && lend!(far.send, buffer, ..length).is_ok()
        {}
    });
    let (script, mut buffer) = (script(job.size), vec![0; job.size + 1]);
    job.repeat(async || {
        for message in (0..BATCH).map(|turn| script.message(turn)) {
            outcome(near.send(message).await)?;
            let length = lend!(near.recv, buffer)?;
            check(buffer[..length] == *message, "the wrong datagram came back")?;
        }
        Ok(BATCH)
    })
    .await
}

pub(super) fn pair() -> io::Result<(net::UdpSocket, net::UdpSocket)> {
    let bind = || std::net::UdpSocket::bind("127.0.0.1:0");
    let (near, far) = (bind()?, bind()?);
    for (socket, other) in [(&near, &far), (&far, &near)] {
        socket.connect(other.local_addr()?)?;
        socket.set_nonblocking(!is_on_io_uring())?;
    }
    Ok((net::UdpSocket::from_std(near)?, net::UdpSocket::from_std(far)?))
}
