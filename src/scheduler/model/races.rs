use std::future::{pending, poll_fn};
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};
use std::time::Duration;

use futures::poll;
use loom::sync::atomic::AtomicUsize;

use super::event_loop::new_loop;
use super::{block_on, check, spawn};
use crate::Loop;
use crate::event_loop::{Events, Kind};
use crate::scheduler::io::Source;

/// A loop on which no descriptor is ever ready.
fn quiet_loop() -> Loop {
    new_loop(Events::empty())
}

async fn own_waker() -> Waker {
    poll_fn(|cx| Poll::Ready(cx.waker().clone())).await
}

/// Drops `value` on another thread while the loop runs, and returns once the loop has heard.
fn drop_during_a_run(event_loop: &Loop, value: impl Send + 'static) {
    let handle = event_loop.handle();
    let thread = spawn(move || {
        drop(value);
        handle.stop().unwrap();
    });
    event_loop.run_forever().unwrap();
    thread.join().unwrap();
}

/// Runs `act` on another thread while the loop closes and the returned one takes its inbox.
fn during_a_close(event_loop: Loop, act: impl FnOnce() + Send + 'static) -> Loop {
    let (thread, inbox) = (spawn(act), event_loop.0.id().index());
    event_loop.close().unwrap();
    let successor = quiet_loop();
    assert_eq!(successor.0.id().index(), inbox);
    thread.join().unwrap();
    successor.step().unwrap();
    successor
}

/// A socket that `event_loop` watches, and its peer.
fn watched_socket(event_loop: &Loop) -> (Source, UnixStream) {
    let (socket, peer) = UnixStream::pair().unwrap();
    let source = Source::new(socket, Kind::Other);
    event_loop.run_until_complete(async { source.watch_now(Events::READ) }).unwrap().unwrap();
    assert_eq!(event_loop.metrics().descriptors, 1);
    (source, peer)
}

fn assert_hung_up(mut peer: UnixStream) {
    peer.set_nonblocking(true).unwrap();
    assert_eq!(peer.read(&mut [0]).ok(), Some(0), "the socket is still open");
}

/// A task's output, which loom checks is handed over with the right ordering.
struct Output(loom::cell::Cell<bool>, Arc<()>);

impl Output {
    fn new(alive: Arc<()>) -> Self {
        let output = Self(loom::cell::Cell::new(false), alive);
        output.0.set(true);
        output
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        assert!(self.0.replace(false) && Arc::strong_count(&self.1) == 2);
    }
}

#[test]
fn a_wake_is_not_lost_to_a_loop_that_goes_to_sleep() {
    check(|| {
        let main = async {
            let (waker, sent) = (own_waker().await, Arc::new(AtomicUsize::new(0)));
            let threads = [(waker.clone(), sent.clone()), (waker, sent.clone())];
            let threads = threads.map(|(waker, sent)| {
                spawn(move || {
                    sent.fetch_add(1, Relaxed);
                    waker.wake();
                })
            });
            poll_fn(|_| if sent.load(Relaxed) == 2 { Poll::Ready(()) } else { Poll::Pending })
                .await;
            threads
        };
        let threads = quiet_loop().run_until_complete(main).unwrap();
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn a_wake_or_call_that_races_a_close_never_reaches_the_next_loop() {
    check(|| {
        let (event_loop, alive) = (quiet_loop(), Arc::new(()));
        let waker = event_loop.run_until_complete(own_waker()).unwrap();
        let (handle, held) = (event_loop.handle(), alive.clone());
        let successor = during_a_close(event_loop, move || {
            waker.wake();
            let _ = handle.call_soon_threadsafe(move || drop(held));
        });
        assert_eq!((successor.metrics().polls, Arc::strong_count(&alive)), (0, 1));
    });
}

#[test]
fn a_thread_that_awaits_a_task_is_woken_by_a_close() {
    check(|| {
        let event_loop = quiet_loop();
        let task = event_loop.create_task(pending::<()>());
        during_a_close(event_loop, || assert!(block_on(task).unwrap_err().is_cancelled()));
    });
}

#[test]
fn a_thread_that_awaits_a_task_is_woken_by_the_last_batch_of_a_run() {
    check(|| {
        let event_loop = quiet_loop();
        let task = event_loop.create_task(async { 7 });
        let thread = spawn(|| block_on(task).unwrap());
        event_loop.step().unwrap();
        assert_eq!(thread.join().unwrap(), 7);
    });
}

#[test]
fn a_task_handle_that_is_dropped_elsewhere_drops_the_output_once() {
    check(|| {
        let (event_loop, alive) = (quiet_loop(), Arc::new(()));
        let held = alive.clone();
        let task = event_loop.create_task(async { Output::new(held) });
        drop_during_a_run(&event_loop, task);
        assert_eq!(Arc::strong_count(&alive), 1);
    });
    check(|| {
        let (event_loop, alive) = (quiet_loop(), Arc::new(()));
        let held = alive.clone();
        let task = event_loop.create_task(async { Output::new(held) });
        let thread = spawn(|| drop(task));
        event_loop.step().unwrap();
        event_loop.close().unwrap();
        thread.join().unwrap();
        assert_eq!(Arc::strong_count(&alive), 1);
    });
}

#[test]
fn a_timer_that_is_dropped_elsewhere_frees_its_own_entry_and_no_other() {
    fn set_timer(event_loop: &Loop) -> crate::time::Sleep {
        let mut timer = crate::sleep(Duration::from_secs(1));
        assert!(event_loop.run_until_complete(async { poll!(&mut timer) }).unwrap().is_pending());
        timer
    }

    check(|| {
        let event_loop = quiet_loop();
        drop_during_a_run(&event_loop, set_timer(&event_loop));
        assert_eq!(event_loop.metrics().timers, 0);
    });
    check(|| {
        let event_loop = quiet_loop();
        let timer = set_timer(&event_loop);
        let thread = spawn(|| drop(timer));
        drop(event_loop);
        // It has the same inbox, slot and deadline.
        let successor = quiet_loop();
        let _twin = set_timer(&successor);
        thread.join().unwrap();
        successor.step().unwrap();
        assert_eq!(successor.metrics().timers, 1);
    });
}

#[test]
fn a_socket_that_is_dropped_elsewhere_closes() {
    check(|| {
        let event_loop = quiet_loop();
        let (source, peer) = watched_socket(&event_loop);
        drop_during_a_run(&event_loop, source);
        assert_hung_up(peer);
    });
    check(|| {
        let event_loop = quiet_loop();
        let (source, peer) = watched_socket(&event_loop);
        during_a_close(event_loop, || drop(source));
        assert_hung_up(peer);
    });
}

#[test]
fn a_socket_moves_to_its_waiter_when_its_loop_stops_or_closes() {
    fn hand_over(leave: fn(&Loop)) {
        let home = quiet_loop();
        let (source, peer) = watched_socket(&home);
        // Only the guest ever finds the socket ready.
        let guest = move || {
            new_loop(Events::READ).run_until_complete(source.ready(Events::READ)).unwrap().unwrap();
        };
        let guest = home.run_until_complete(async { [spawn(guest)] }).unwrap();
        leave(&home);
        guest.into_iter().for_each(|guest| guest.join().unwrap());
        drop(home);
        assert_hung_up(peer);
    }

    check(|| hand_over(|_| {}));
    check(|| hand_over(|home| home.close().unwrap()));
}

#[test]
fn two_loops_that_wait_for_one_socket_are_both_woken() {
    check(|| {
        let (socket, peer) = UnixStream::pair().unwrap();
        let source = Arc::new(Source::new(socket, Kind::Other));
        let (home, shared) = (new_loop(Events::all()), source.clone());
        let write = move || {
            let guest = new_loop(Events::all());
            guest.run_until_complete(shared.ready(Events::WRITE)).unwrap().unwrap();
        };
        let main = async {
            // This leaves the socket bound here with no waiter, for the guest to take.
            source.ready(Events::PRIORITY).await.unwrap();
            let guest = spawn(write);
            source.ready(Events::READ).await.unwrap();
            guest
        };
        home.run_until_complete(main).unwrap().join().unwrap();
        drop(source);
        home.step().unwrap();
        assert_hung_up(peer);
    });
}
