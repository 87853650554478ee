//! The life cycle, and the handles other than TCP.

use std::cell::Cell;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{OFlags, fcntl_getfl};
use uvio::uv::{self, Async, Check, Idle, Loop, Poll, PollEvents, RunMode, Timer};

use crate::support::{Log, isolated};

#[test]
fn the_linked_version_is_the_one_that_was_audited() {
    assert_eq!(uv::version(), "1.53.0", "see vendor/README.md on upgrading");
}

#[test]
fn an_iteration_runs_idle_then_check_then_timers() {
    isolated(|| {
        let (event_loop, (log, writer)) = (Loop::new().unwrap(), Log::pair());
        let (second, third) = (writer.clone(), writer.clone());
        let timer = Timer::new(&event_loop, move |_| writer.push("timer")).unwrap();
        let check = Check::new(&event_loop, move |_| second.push("check")).unwrap();
        let idle = Idle::new(&event_loop, move |_| third.push("idle")).unwrap();
        for _twice in 0..2 {
            timer.start(Duration::ZERO).and(check.start()).and(idle.start()).unwrap();
        }
        assert!(event_loop.run(RunMode::Once).unwrap());
        assert_eq!(log.take(), ["idle", "check", "timer"]);
        assert_eq!(uv::live_handles(), 3);
    });
}

#[test]
fn a_timer_is_never_early_and_a_huge_one_never_fires() {
    isolated(|| {
        let (event_loop, (log, writer)) = (Loop::new().unwrap(), Log::pair());
        let never = Timer::new(&event_loop, |_| panic!("the delay overflowed")).unwrap();
        never.set_keeps_alive(false);
        // A loop that never waits finds a timer as soon as libuv thinks that it is due.
        let idle = Idle::new(&event_loop, |_| {}).unwrap();
        idle.set_keeps_alive(false);
        idle.start().unwrap();
        let timer = Timer::new(&event_loop, move |_| writer.push(Instant::now())).unwrap();
        for round in 0..50 {
            let huge =
                [Duration::MAX, Duration::from_millis(u64::MAX), Duration::from_millis(1 << 31)];
            never.start(huge[round % 3]).unwrap();
            let deadline = Instant::now() + Duration::from_micros(900 + 37 * round as u64);
            timer.start_at(deadline).unwrap();
            event_loop.run(RunMode::Default).unwrap();
            assert!(matches!(log.take()[..], [fired] if fired >= deadline));
        }
    });
}

#[test]
fn a_callback_outlasts_replacing_itself_and_dropping_its_handle() {
    isolated(|| {
        let (event_loop, (log, writer)) = (Loop::new().unwrap(), Log::pair());
        let owner = Rc::new(Cell::new(None));
        let idle = Idle::new(&event_loop, {
            let owner = owner.clone();
            move |idle| {
                let (second, owner) = (writer.clone(), owner.clone());
                idle.set_callback(move |_| {
                    owner.take();
                    second.push("second");
                });
                writer.push("first");
            }
        });
        owner.set(idle.inspect(|idle| idle.start().unwrap()).ok());
        event_loop.run(RunMode::Default).unwrap();
        assert_eq!((log.take(), uv::live_handles()), (vec!["first", "second"], 0));
    });
}

#[test]
fn dropping_the_loop_closes_its_handles_even_one_that_holds_itself() {
    isolated(|| {
        let event_loop = Loop::new().unwrap();
        let timer = Timer::new(&event_loop, |_| {}).unwrap();
        let hold_itself = || {
            let itself = timer.clone();
            timer.set_callback(move |_| itself.stop());
        };
        hold_itself();
        timer.start(Duration::ZERO).unwrap();
        drop(event_loop);
        assert!(timer.is_closed() && !timer.is_active());
        assert!(timer.start(Duration::ZERO).unwrap_err().to_string().contains("closed"));
        hold_itself();
        timer.close();
    });
}

#[test]
fn the_first_panic_comes_out_of_run_and_the_loop_goes_on() {
    isolated(|| {
        let event_loop = Loop::new().unwrap();
        let idle = Idle::new(&event_loop, |_| panic!("first")).unwrap();
        let check = Check::new(&event_loop, |_| panic!("second")).unwrap();
        idle.start().and(check.start()).unwrap();
        for expected in ["first", "second"] {
            let run = AssertUnwindSafe(|| event_loop.run(RunMode::Default));
            assert_eq!(panic::catch_unwind(run).unwrap_err().downcast_ref(), Some(&expected));
            idle.set_callback(|_| {});
        }
    });
}

#[test]
fn a_destructor_that_panics_does_not_keep_the_loop_from_closing() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("bomb");
        }
    }
    isolated(|| {
        let event_loop = Loop::new().unwrap();
        let bombs = [Bomb, Bomb].map(|bomb| Idle::new(&event_loop, move |_| _ = &bomb).unwrap());
        assert!(panic::catch_unwind(AssertUnwindSafe(|| drop(event_loop))).is_err());
        assert!(bombs.iter().all(Idle::is_closed));
    });
}

#[test]
fn a_nested_run_is_refused_and_a_stop_ends_only_the_current_run() {
    isolated(|| {
        let (event_loop, (log, writer)) = (Rc::new(Loop::new().unwrap()), Log::pair());
        let inner = event_loop.clone();
        let idle = Idle::new(&event_loop, move |_| {
            writer.push(inner.run(RunMode::Once).unwrap_err().to_string());
            inner.stop();
        })
        .unwrap();
        idle.start().unwrap();
        event_loop.stop();
        assert!(event_loop.run(RunMode::Default).unwrap());
        assert_eq!(log.take(), ["this libuv loop is already running"]);
    });
}

#[test]
fn sends_may_race_with_close() {
    isolated(|| {
        for _ in 0..100 {
            let event_loop = Loop::new().unwrap();
            let wake = Async::new(&event_loop, Async::close).unwrap();
            thread::scope(|scope| {
                for sender in [wake.sender(), wake.sender()] {
                    scope.spawn(move || {
                        while sender.send() {
                            thread::yield_now();
                        }
                    });
                }
                event_loop.run(RunMode::Default).unwrap();
                drop((event_loop, wake));
            });
        }
    });
}

#[test]
fn a_descriptor_has_one_poll_handle_and_keeps_its_mode() {
    isolated(|| {
        let (event_loop, (log, writer)) = (Loop::new().unwrap(), Log::pair());
        let (reader, mut pipe) = io::pipe().unwrap();
        let reader = Arc::new(OwnedFd::from(reader));
        let first = Poll::new(&event_loop, reader.clone(), |_, _| {}).unwrap();
        let refused = Poll::new(&event_loop, reader.clone(), |_, _| {}).unwrap_err();
        assert_eq!(refused.kind(), io::ErrorKind::AlreadyExists);
        first.close();

        let second = Poll::new(&event_loop, reader.clone(), move |poll, events| {
            writer.push(events);
            poll.close();
        })
        .unwrap();
        assert!(!fcntl_getfl(&reader).unwrap().contains(OFlags::NONBLOCK));
        second.start(PollEvents::READABLE | PollEvents::from_bits_retain(0xf0)).unwrap();
        pipe.write_all(b"x").unwrap();
        event_loop.run(RunMode::Default).unwrap();
        assert_eq!((log.take(), Arc::strong_count(&reader)), (vec![PollEvents::READABLE], 1));
    });
}
