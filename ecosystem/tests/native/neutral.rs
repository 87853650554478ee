//! futures' and smol's crates, which need nothing from a runtime but its wakers.

use std::thread;
use std::time::Instant;

use futures::channel::{mpsc, oneshot};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, SinkExt, StreamExt, stream};
use uvio::{create_task, sleep};

use crate::support::leaks::warm_up;
use crate::support::{Outcome, ms};

#[apply(on_every_loop!)]
async fn futures_channels_reach_tasks_and_threads() -> Outcome {
    let (mut sender, receiver) = mpsc::channel(1);
    create_task(async move { sender.send_all(&mut stream::iter(0..1000).map(Ok)).await });
    assert_eq!(receiver.collect::<Vec<_>>().await, Vec::from_iter(0..1000));

    let (sender, receiver) = oneshot::channel();
    thread::spawn(|| sender.send("from afar"));
    assert_eq!(receiver.await?, "from afar");
    Ok(())
}

#[apply(on_every_loop!)]
async fn futures_combinators_drive_our_timers() {
    uvio::time::pause();
    let nap = |length| sleep(ms(length)).map(move |()| length);
    let unordered = FuturesUnordered::from_iter([30, 10, 20].map(nap));
    assert_eq!(unordered.collect::<Vec<_>>().await, [10, 20, 30]);
    let ordered = stream::iter([30, 10, 20]).map(nap).buffered(2);
    assert_eq!(ordered.collect::<Vec<_>>().await, [30, 10, 20]);
    assert_eq!(futures::join!(nap(2), nap(1)), (2, 1));
    let first = futures::select! { long = nap(9).fuse() => long, short = nap(3).fuse() => short };
    assert_eq!(first, 3);
}

#[apply(on_every_loop!)]
async fn async_channel_joins_a_thread_to_a_task() {
    let (sender, receiver) = async_channel::bounded(1);
    thread::spawn(move || (0..200).try_for_each(|number| sender.send_blocking(number)));
    assert_eq!(receiver.collect::<Vec<_>>().await, Vec::from_iter(0..200));
}

#[apply(on_every_loop!)]
async fn an_async_io_timer_wakes_our_task() {
    // Its reactor lasts as long as the process.
    warm_up(|| _ = async_io::block_on(async_io::Timer::after(ms(1))));
    let start = Instant::now();
    async_io::Timer::after(ms(20)).await;
    assert!(start.elapsed() >= ms(20));
}
