//! Reaps the children that were dropped while they ran.
//!
//! One thread looks at them all from time to time, for as long as there are any. Waiting for "any
//! child" would take those of other code, and a descriptor or thread for each would run out.

use std::process::Child;
use std::sync::Condvar;
use std::thread;
use std::time::Duration;

use crate::lock::Mutex;

const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

static NEWCOMERS: Mutex<Newcomers> =
    Mutex::new(Newcomers { children: Vec::new(), is_served: false });
static ARRIVAL: Condvar = Condvar::new();

struct Newcomers {
    children: Vec<Child>,
    is_served: bool,
}

pub(super) fn adopt(child: Child) {
    let mut newcomers = NEWCOMERS.lock();
    newcomers.children.push(child);
    // If no thread can be had now, the next orphan tries again.
    newcomers.is_served = newcomers.is_served
        || thread::Builder::new().name("uvio-orphans".into()).spawn(reap).is_ok();
    ARRIVAL.notify_one();
}

fn reap() {
    let (mut orphans, mut pause) = (Vec::new(), FIRST_PAUSE);
    loop {
        let mut newcomers = NEWCOMERS.lock();
        if !newcomers.children.is_empty() {
            orphans.append(&mut newcomers.children);
            pause = FIRST_PAUSE;
        } else if orphans.is_empty() {
            newcomers.is_served = false;
            return;
        }
        drop(ARRIVAL.wait_timeout(newcomers, pause));
        orphans.retain_mut(|orphan| matches!(orphan.try_wait(), Ok(None)));
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
