//! A pipe between two tasks.

use std::io;

use uvio_compare::job::{Job, Tally, check};

use super::api::*;
use crate::workloads::script;

/// One task writes pieces of `job.size` bytes into a pipe, and another reads and checks them.
pub async fn pipes(job: Job) -> io::Result<Tally> {
    let (mut writer, mut reader) = pipe().await?;
    let (expected, mut piece) = (script(job.size), vec![0; job.size]);
    detach(async move {
        let (script, mut turn) = (script(job.size), 0);
        while outcome(writer.write_all(script.message(turn)).await).is_ok() {
            turn += 1;
        }
    });
    let mut turns = 0..;
    job.repeat(async || {
        for turn in turns.by_ref().take(32) {
            lend!(reader.read_exact, piece)?;
            check(piece == expected.message(turn), "wrong bytes came out of the pipe")?;
        }
        Ok(32)
    })
    .await
}
