//! Two sleeps take the sum of their times when awaited in turn, and the longer one as tasks.

use uvio::time::{Duration, Instant};

async fn say_after(seconds: u64, word: &str) {
    uvio::sleep(Duration::from_secs(seconds)).await;
    println!("{word}");
}

pub(crate) async fn in_turn() -> Duration {
    let start = Instant::now();
    say_after(1, "hello").await;
    say_after(2, "world").await;
    start.elapsed()
}

pub(crate) async fn as_tasks() -> Duration {
    let start = Instant::now();
    let hello = uvio::create_task(say_after(1, "hello"));
    let world = uvio::create_task(say_after(2, "world"));
    hello.await.expect("it does not panic");
    world.await.expect("it does not panic");
    start.elapsed()
}

fn main() {
    println!("in turn: {:.1?}", uvio::run(in_turn()));
    println!("as tasks: {:.1?}", uvio::run(as_tasks()));
}
