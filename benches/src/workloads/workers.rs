//! Tasks of a multi-thread runtime that wait for each other. Compiled for tokio and uvio-tokio.

use std::io;

use futures::future::try_join_all;
use uvio_compare::job::{Job, Tally, check};

use super::tokio::runtime::Runtime;
use super::tokio::spawn;
use super::tokio::sync::mpsc::channel;
use crate::contender::Api;

pub const API: Api = super::API;

const BATCH: usize = 10_000;

/// What `#[tokio::main]` does.
pub fn block_on<T>(main: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    Runtime::new()?.block_on(main)
}

/// `job.size` pairs of tasks pass numbers back and forth. An operation is there and back.
pub async fn ping_pong(job: Job) -> io::Result<Tally> {
    let trips = BATCH.div_ceil(job.size);
    job.repeat(async || {
        for pair in try_join_all((0..job.size).map(|_| spawn(ask_a_task(trips)))).await? {
            pair?;
        }
        Ok(job.size * trips)
    })
    .await
}

/// Like [`ping_pong`], between the future of `block_on` and one task.
pub async fn ping_pong_from_main(job: Job) -> io::Result<Tally> {
    job.repeat(async || ask_a_task(100).await.map(|()| 100)).await
}

/// A task spawns `job.size` tasks at a time, and joins them. An operation is one of those.
pub async fn spawn_and_join(job: Job) -> io::Result<Tally> {
    let times = BATCH.div_ceil(job.size);
    let parent = move || async move {
        for _ in 0..times {
            let tasks = Vec::from_iter((0..job.size).map(|number| spawn(async move { number })));
            for (number, task) in tasks.into_iter().enumerate() {
                check(task.await? == number, "a task returned the wrong value")?;
            }
        }
        Ok(times * job.size)
    };
    job.repeat(async || spawn(parent()).await?).await
}

async fn ask_a_task(trips: usize) -> io::Result<()> {
    let ((ping, mut pings), (pong, mut pongs)) = (channel(1), channel(1));
    spawn(async move {
        while let Some(number) = pings.recv().await
            && pong.send(number + 1).await.is_ok()
        {}
    });
    for number in 0..trips {
        ping.send(number).await.map_err(io::Error::other)?;
        check(pongs.recv().await == Some(number + 1), "the wrong number came back")?;
    }
    Ok(())
}
