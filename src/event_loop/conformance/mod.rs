//! Checks an [`EventLoop`] against the trait's contract.
//!
//! ```
//! use uvio::DefaultLoop;
//! use uvio::event_loop::conformance;
//!
//! conformance::check(DefaultLoop::new)?;
//! # Ok::<(), conformance::Violations>(())
//! ```

mod probe;
mod waiting;
mod watching;

use std::rc::Rc;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::{EventLoop, Kind};
use probe::Probe;

/// How long a check may take before the loop counts as hung.
const PATIENCE: Duration = Duration::from_secs(5);

/// How long a check runs alone. Good ones take turns, and so need few descriptors; hung ones overlap.
const HEAD_START: Duration = Duration::from_millis(50);

/// Checks each clause of the contract on a new loop from `factory`, on a thread of its own.
///
/// The checks use TCP connections of their own on the loopback interface. They take a fraction of a
/// second, or several if the loop hangs; a hung thread is left behind. They send no signal, so
/// they do not cover an interrupted wait.
///
/// # Errors
///
/// The loop broke a clause, panicked or hung, or a loop or socket could not be made.
pub fn check<L: EventLoop>(
    factory: impl Fn() -> io::Result<L> + Send + Sync + 'static,
) -> Result<(), Violations> {
    let factory: Factory = Arc::new(move || Ok(Rc::new(factory()?)));
    let mut running = Vec::new();
    for &(clause, check) in waiting::CLAUSES {
        running.push((clause.to_owned(), start(&factory, check)));
    }
    for &(clause, check) in watching::CLAUSES {
        for kind in [Kind::TcpStream, Kind::Other] {
            let outcome = start(&factory, move |probe| check(probe, kind));
            running.push((format!("{clause} (Kind::{kind:?})"), outcome));
        }
    }

    let deadline = Instant::now() + PATIENCE;
    let judge = |(clause, check): (String, JoinHandle<Outcome>)| {
        let evidence = match finishes(&check, deadline).then(|| check.join()) {
            Some(Ok(outcome)) => outcome.err()?.to_string(),
            Some(Err(_)) => "it panicked".to_owned(),
            None => format!("still waiting after {PATIENCE:?}"),
        };
        Some(format!("{clause}: {evidence}"))
    };
    let broken: Vec<_> = running.into_iter().filter_map(judge).collect();
    if broken.is_empty() { Ok(()) } else { Err(Violations(broken)) }
}

/// The clauses that a loop broke. It prints one a line, each with what was seen.
#[derive(Clone, thiserror::Error)]
#[error("the loop breaks the EventLoop contract:\n- {}", .0.join("\n- "))]
pub struct Violations(Vec<String>);

// As `Display`, so that `unwrap` and `?` in a test print a readable list.
impl fmt::Debug for Violations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

type Factory = Arc<dyn Fn() -> io::Result<Rc<dyn EventLoop>> + Send + Sync>;

/// The error says what was seen.
type Outcome = io::Result<()>;

/// A sentence of the contract, and its check.
type Clause<Check> = (&'static str, Check);

fn start(
    factory: &Factory,
    check: impl FnOnce(Probe) -> Outcome + Send + 'static,
) -> JoinHandle<Outcome> {
    let factory = Arc::clone(factory);
    let check = thread::spawn(move || factory().map(Probe::attach).and_then(check));
    finishes(&check, Instant::now() + HEAD_START);
    check
}

fn finishes(check: &JoinHandle<Outcome>, deadline: Instant) -> bool {
    while !check.is_finished() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
    check.is_finished()
}

fn ensure(holds: bool, otherwise: &str) -> Outcome {
    if holds { Ok(()) } else { Err(io::Error::other(otherwise)) }
}
