//! UDP, many datagrams to a call.

use std::io;

use uvio_compare::job::{Job, Tally, check};

use super::api;
use super::datagrams::{BATCH, pair};
use crate::workloads::script;

/// Sends a batch of datagrams of `job.size` bytes, then receives it. An operation is one datagram.
pub async fn batched(job: Job) -> io::Result<Tally> {
    // A batch that overflowed the socket's buffer would lose datagrams.
    let count = BATCH.min(64 * 1024 / job.size).max(1);
    let ((near, far), script) = (pair()?, script(job.size));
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
