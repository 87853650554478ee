//! Tasks that each return a number, to be added up.

use std::io;

use uvio_compare::job::check;

use super::api::{self, spawn};

/// What a short-lived loop is made for: `size` tasks.
pub async fn run_a_few(size: usize) -> io::Result<usize> {
    check_sum(api::gather(numbers(size)).await?, size).map(|()| 1)
}

/// `gather`, for the runtimes that have none.
#[allow(dead_code, reason = "uvio has its own")]
pub async fn join_in_order(futures: Numbers) -> io::Result<usize> {
    let mut sum = 0;
    for task in Vec::from_iter(futures.map(spawn)) {
        sum += task.await?;
    }
    Ok(sum)
}

pub type Numbers = std::iter::Map<std::ops::Range<usize>, fn(usize) -> std::future::Ready<usize>>;

pub fn numbers(count: usize) -> Numbers {
    (0..count).map(std::future::ready)
}

pub fn check_sum(sum: usize, count: usize) -> io::Result<()> {
    check(sum == count * (count - 1) / 2, "the tasks' results add up wrong")
}
