//! Sleeps, timeouts and the paused clock.

use std::future::pending;
use std::pin::{Pin, pin};
use std::time::{Duration, Instant};

use futures::channel::mpsc;
use futures::{FutureExt, StreamExt, poll};
use uvio::time::{self, timeout};
use uvio::{Error, create_task, get_running_loop, sleep, sleep_until, wait_for, yield_now};

use crate::support::{DropCounter, Trace, ms, panic_text};

const HOUR: Duration = Duration::from_secs(3600);

#[apply(on_every_loop!)]
async fn no_sleep_ends_early() {
    let sleepers = (0..10).map(|sleeper| async move {
        for round in 0..50 {
            sleep(Duration::from_micros((sleeper * 131 + round * 37) % 1000)).await;
            let (length, start) = (Duration::from_micros(1000 + round % 2 * 500), Instant::now());
            sleep(length).await;
            assert!(start.elapsed() >= length);
        }
    });
    futures::future::join_all(sleepers.clone()).await;
    create_task(async {
        loop {
            yield_now().await;
        }
    });
    futures::future::join_all(sleepers).await;
}

#[apply(on_every_loop!)]
async fn no_deadline_is_set_early() {
    for _ in 0..100_000 {
        let earliest = Instant::now() + ms(1);
        assert!(sleep(ms(1)).deadline().into_std() >= earliest);
    }
}

#[apply(on_every_loop!)]
async fn far_and_near_deadlines_fire_in_any_order() {
    for delay in [ms(150), ms(1), ms(150)] {
        let (start, mut cancelled) = (Instant::now(), sleep(ms(120)));
        assert!(futures::poll!(&mut cancelled).is_pending());
        sleep(ms(1)).await;
        drop(cancelled);
        sleep(delay).await;
        assert!(start.elapsed() >= ms(1) + delay);
    }
}

#[cfg(linux_fast)]
#[apply(on_every_loop!)]
async fn timers_are_finer_than_a_millisecond() {
    // One punctual sleep is proof, and a loop that rounds up never has one.
    for _ in 0..5000 {
        let start = Instant::now();
        sleep(Duration::from_micros(100)).await;
        if start.elapsed() < Duration::from_micros(900)
            && get_running_loop().unwrap().metrics().turns > 5
        {
            return;
        }
    }
    panic!("every sleep took a millisecond");
}

#[apply(on_every_loop!)]
async fn a_delay_counts_from_the_call_even_after_blocking() {
    let event_loop = get_running_loop().unwrap();
    let before = event_loop.time();
    std::thread::sleep(ms(50));
    assert!(event_loop.time() - before >= ms(50));

    let (start, (sender, fired)) = (Instant::now(), futures::channel::oneshot::channel());
    event_loop.call_later(ms(30), move || sender.send(start.elapsed()).unwrap());
    assert!(fired.await.unwrap() >= ms(30));
}

#[apply(on_every_loop!)]
async fn timers_fire_by_deadline_then_by_creation() {
    let (event_loop, trace) = (get_running_loop().unwrap(), Trace::new());
    std::thread::sleep(ms(2));
    let now = Instant::now();
    let deadlines = [now + ms(9), now - ms(1), now + ms(3), now - ms(2), now + ms(9), now + ms(3)];
    for (index, deadline) in deadlines.into_iter().enumerate() {
        event_loop.call_at(deadline, trace.later(index));
    }
    assert!(event_loop.call_at(now + ms(3), trace.later(99)).cancel());
    sleep_until(now + ms(9)).await;
    assert_eq!(trace.take(), [3, 1, 2, 5, 0, 4]);
}

#[apply(on_every_loop!)]
async fn huge_durations_mean_never() {
    let event_loop = get_running_loop().unwrap();
    for huge in [Duration::MAX, ms(u64::MAX), ms(1 << 31), ms(1 << 32)] {
        event_loop.set_slow_callback_duration(huge);
        let call = event_loop.call_later(huge, || unreachable!());
        let mut long = sleep(huge);
        assert!(long.deadline() > time::Instant::now() + HOUR);
        assert!(timeout(ms(5), &mut long).await.is_err());
        assert_eq!(wait_for(sleep(ms(1)), huge).await, Ok(()));
        assert!(call.cancel());
    }
    yield_now().await;
    assert_eq!(event_loop.metrics().timers, 0);
    event_loop.set_busy_poll(Duration::MAX);
    sleep(ms(1)).await;
}

#[apply(on_every_loop!)]
async fn a_reset_wakes_the_waiting_task_at_the_new_deadline() {
    let mut timer = sleep(HOUR);
    assert!(poll!(&mut timer).is_pending());
    let deadline = time::Instant::now() + ms(5);
    Pin::new(&mut timer).reset(deadline);
    assert_eq!(timer.deadline(), deadline);
    let mut has_waited = false;
    std::future::poll_fn(|_| match std::mem::replace(&mut has_waited, true) {
        false => std::task::Poll::Pending,
        true => std::task::Poll::Ready(()),
    })
    .await;
    assert!(timer.is_elapsed());

    let again = time::Instant::now() + ms(5);
    Pin::new(&mut timer).reset(again);
    timer.await;
    assert!(time::Instant::now() >= again);
}

#[apply(on_every_loop!)]
fn a_timer_moves_to_the_next_loop_and_panics_without_one() {
    let mut timer = sleep(ms(30));
    let _ = uvio::run(async { poll!(&mut timer) });
    uvio::run(&mut timer);
    assert!(timer.is_elapsed());

    let text = panic_text(|| sleep(HOUR).now_or_never());
    assert!(text.contains(&Error::NoRunningLoop.to_string()), "{text}");
}

#[apply(on_every_loop!)]
async fn a_value_that_arrives_with_the_deadline_is_returned() {
    let event_loop = get_running_loop().unwrap();
    for as_task in [false, true] {
        let (sender, mut receiver) = mpsc::unbounded();
        event_loop.call_soon(move || {
            sender.unbounded_send(7).unwrap();
            std::thread::sleep(ms(10));
        });
        let receive = async move { receiver.next().await };
        let received = match as_task {
            false => wait_for(receive, ms(2)).await,
            true => wait_for(create_task(receive), ms(2)).await.map(Result::unwrap),
        };
        assert_eq!(received, Ok(Some(7)));
    }
}

#[apply(on_every_loop!)]
async fn wait_for_does_not_absorb_a_cancel_of_its_caller() {
    let (sender, receiver) = futures::channel::oneshot::channel();
    let outer = create_task(async { wait_for(receiver, HOUR).await });
    yield_now().await;
    sender.send(()).unwrap();
    assert!(outer.cancel());
    assert!(outer.await.unwrap_err().is_cancelled());
}

#[apply(on_every_loop!)]
async fn a_timed_out_task_is_dropped_before_the_timeout_returns() {
    let drops = DropCounter::new();
    let spawn = |spins: bool| -> uvio::Task<()> {
        let guard = drops.guard();
        create_task(async move {
            let _guard = guard;
            loop {
                if spins { yield_now().await } else { pending().await }
            }
        })
    };
    assert!(wait_for(spawn(false), ms(1)).await.is_err());
    assert_eq!(drops.count(), 1);
    assert!(uvio::timeout_at(Instant::now() + ms(1), spawn(true)).await.is_err());
    assert_eq!(drops.count(), 2);

    let (awaited, only_held) = (spawn(false), spawn(false));
    assert!(wait_for(async { (awaited.await, only_held) }, ms(1)).await.is_err());
    assert!(wait_for(&mut spawn(false), ms(1)).await.is_err());
    assert!(timeout(ms(1), spawn(false)).await.is_err());
    sleep(ms(1)).await;
    assert_eq!((drops.count(), uvio::all_tasks().len()), (3, 4));
}

#[apply(on_every_loop!)]
async fn a_paused_clock_jumps_to_each_timer() {
    time::pause();
    let start = time::Instant::now();
    assert!(timeout(HOUR / 2, sleep(Duration::MAX)).await.is_err());
    assert_eq!(timeout(HOUR, yield_now()).await, Ok(()));
    for _ in 0..3600 {
        sleep(ms(1000)).await;
    }
    assert_eq!(start.elapsed(), HOUR + HOUR / 2);

    time::resume();
    let real_start = Instant::now();
    sleep(ms(5)).await;
    assert!(real_start.elapsed() >= ms(5) && start.elapsed() >= HOUR + HOUR / 2 + ms(5));
}

#[cfg(target_os = "linux")] // Elsewhere loopback may deliver after the send has returned.
#[apply(on_every_loop!)]
async fn a_paused_clock_waits_for_input_behind_much_that_wakes_nobody() -> std::io::Result<()> {
    // More than two batches of any loop's reports.
    let mut sockets = Vec::new();
    for _ in 0..600 {
        let socket = uvio::net::UdpSocket::bind("127.0.0.1:0").await?;
        assert!(socket.readable().now_or_never().is_none());
        sockets.push(socket);
    }
    time::pause();
    let (start, sender) = (time::Instant::now(), std::net::UdpSocket::bind("127.0.0.1:0")?);
    for socket in &sockets {
        sender.send_to(b"x", socket.local_addr()?)?;
    }
    timeout(HOUR, sockets.last().unwrap().readable()).await??;
    assert_eq!(start.elapsed(), Duration::ZERO);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_manual_clock_moves_only_when_told() {
    assert!(panic_text(time::resume).contains("not frozen"));
    time::pause();
    assert!(panic_text(time::pause).contains("already frozen"));
    time::set_auto_advance(false);
    let mut timer = pin!(sleep(ms(1)));
    assert!(poll!(&mut timer).is_pending());

    let (sender, later) = futures::channel::oneshot::channel();
    std::thread::spawn(|| (std::thread::sleep(ms(20)), sender.send(())));
    later.await.unwrap();
    time::advance(ms(1) - Duration::from_nanos(1)).await;
    assert!(poll!(&mut timer).is_pending());
    time::advance(Duration::from_nanos(1)).await;
    assert!(poll!(&mut timer).is_ready());
}
