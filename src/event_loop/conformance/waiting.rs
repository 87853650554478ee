//! The clauses on turns, deadlines and wakes.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use super::{Clause, Outcome, Probe, ensure};

type Check = fn(Probe) -> Outcome;

pub(super) const CLAUSES: &[Clause<Check>] = &[
    ("name: the loop has a name", has_a_name),
    ("turn: every turn ends by calling run_ready", calls_run_ready),
    ("set_busy: a busy loop does not wait", busy),
    ("set_deadline: the wait ends at the deadline", deadline),
    ("set_deadline: a new deadline replaces the old one", replaced_deadline),
    ("set_deadline: a deadline holds until it is set again", passed_deadline),
    ("waker: a wake ends the next wait", early_wake),
    ("waker: a wake from another thread ends the current wait", remote_wake),
    ("waker: a waker may outlive the loop", late_wake),
    #[cfg(unix)]
    ("watch: a regular file is refused", regular_file),
    ("unwatch: an unknown token is ignored", unknown_token),
];

const MOMENT: Duration = Duration::from_millis(10);
const DECADE: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

fn has_a_name(probe: Probe) -> Outcome {
    ensure(!probe.event_loop.name().is_empty(), "it is empty")
}

fn calls_run_ready(probe: Probe) -> Outcome {
    let turn = || {
        probe.event_loop.turn()?;
        ensure(probe.driver.has_run.take(), "a turn returned without it")
    };
    probe.event_loop.waker().wake();
    turn()?;
    probe.event_loop.set_deadline(Some(Instant::now() + MOMENT));
    turn()?;
    probe.event_loop.set_busy(true);
    turn()
}

fn busy(probe: Probe) -> Outcome {
    probe.settle()?;
    probe.event_loop.set_deadline(Some(Instant::now() + DECADE));
    probe.settle()
}

fn deadline(probe: Probe) -> Outcome {
    for delay in [MOMENT, Duration::from_micros(1500), Duration::from_micros(1)] {
        let deadline = Instant::now() + delay;
        probe.event_loop.set_deadline(Some(deadline));
        probe.turn_until(|| Instant::now() >= deadline)?;
    }
    Ok(())
}

fn replaced_deadline(probe: Probe) -> Outcome {
    probe.event_loop.set_deadline(Some(Instant::now() + DECADE));
    probe.event_loop.waker().wake();
    probe.event_loop.turn()?;
    deadline(probe)
}

fn passed_deadline(probe: Probe) -> Outcome {
    probe.event_loop.set_deadline(Some(Instant::now()));
    (0..3).try_for_each(|_| probe.event_loop.turn())
}

fn early_wake(probe: Probe) -> Outcome {
    let waker = probe.event_loop.waker();
    (0..3).try_for_each(|_| {
        waker.wake_by_ref();
        probe.event_loop.turn()
    })
}

fn remote_wake(probe: Probe) -> Outcome {
    (0..3).try_for_each(|_| {
        let (waker, woken) = (probe.event_loop.waker(), &AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(move || {
                thread::sleep(MOMENT);
                woken.store(true, SeqCst);
                waker.wake();
            });
            probe.turn_until(|| woken.load(SeqCst))
        })
    })
}

fn late_wake(probe: Probe) -> Outcome {
    let waker = probe.event_loop.waker();
    drop(probe);
    waker.wake_by_ref();
    ensure(thread::spawn(|| waker.wake()).join().is_ok(), "the wake panicked")
}

#[cfg(unix)]
fn regular_file(probe: Probe) -> Outcome {
    use crate::event_loop::{Descriptor, Events, Kind};

    let file = Descriptor::new(std::fs::File::open(std::env::current_exe()?)?);
    let watched = probe.event_loop.watch(0, &file, Kind::Other, Events::READ);
    ensure(watched.is_err(), "it was accepted")?;
    probe.event_loop.unwatch(0);
    probe.settle()
}

fn unknown_token(probe: Probe) -> Outcome {
    probe.event_loop.unwatch(0);
    probe.event_loop.unwatch(1000);
    probe.settle()
}
