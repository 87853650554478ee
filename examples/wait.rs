//! Jobs of 1, 2 and 4 seconds: `wait` splits them at a timeout, and `as_completed` gives each as it
//! ends.

use std::time::Duration;

use uvio::{JoinError, Task};

fn start_jobs() -> [Task<u64>; 3] {
    [4, 1, 2].map(|seconds| {
        uvio::create_task(async move {
            uvio::sleep(Duration::from_secs(seconds)).await;
            seconds
        })
    })
}

/// The jobs that end within three seconds, and those that end later.
pub(crate) async fn split() -> Result<(Vec<u64>, Vec<u64>), JoinError> {
    let (done, pending) = uvio::wait(start_jobs()).timeout(Duration::from_secs(3)).await;
    println!("after three seconds: {} done, {} pending", done.len(), pending.len());
    // The timeout cancelled nothing, so the pending job still gives its result.
    Ok((results(done).await?, results(pending).await?))
}

async fn results(jobs: Vec<Task<u64>>) -> Result<Vec<u64>, JoinError> {
    uvio::gather_tasks(jobs).await.into_iter().collect()
}

pub(crate) async fn finishing_order() -> Result<Vec<u64>, JoinError> {
    let mut jobs = uvio::as_completed(start_jobs());
    let mut order = Vec::new();
    while let Some(seconds) = jobs.next().await.transpose()? {
        println!("the {seconds} second job has ended");
        order.push(seconds);
    }
    Ok(order)
}

fn main() -> Result<(), JoinError> {
    println!("early and late: {:?}", uvio::run(split())?);
    println!("order: {:?}", uvio::run(finishing_order())?);
    Ok(())
}
