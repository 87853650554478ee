//! Whether an operation costs the same among a million as among a thousand, and whether memory
//! comes back. The `echo` rows show the same for connections.

use uvio_compare::tasks::{self_wake, set_and_cancel_timers, spawn_and_join};

use super::LEVEL_WITH_TOKIO;
use crate::family::{Family, Group, Unit};
use crate::workloads::sleeping::memory_after_burst;

macro_rules! beside_tokio {
    ($($workload:tt)*) => { alone!([native, tokio], $($workload)*) };
}

pub fn all() -> Vec<Family> {
    let family = |name, title, work| Family {
        name,
        group: Group::Scaling,
        title,
        sizes: &[1000, 10_000, 100_000, 1_000_000],
        unit: Unit::Nanoseconds,
        targets: LEVEL_WITH_TOKIO,
        work,
    };
    let ends =
        |name, title, work| Family { sizes: &[1000, 1_000_000], ..family(name, title, work) };
    vec![
        family(
            "scale-spawn",
            "Spawn and join, batches of {n}",
            beside_tokio!(rt => spawn_and_join::<rt::Tasks>),
        ),
        family("scale-wake", "Self-wake, {n} task{s}", beside_tokio!(rt => self_wake::<rt::Tasks>)),
        family(
            "scale-timers",
            "Set and cancel a timer, {n} live",
            beside_tokio!(rt => set_and_cancel_timers::<rt::Tasks>),
        ),
        ends(
            "scale-gather",
            "gather, {n} task{s}",
            beside_tokio!(rt => rt::portable::tasks::gather),
        ),
        ends("scale-wait", "wait, {n} task{s}", beside_tokio!(rt => rt::portable::tasks::wait)),
        ends(
            "scale-as-completed",
            "as_completed, {n} task{s}",
            beside_tokio!(rt => rt::portable::tasks::as_completed),
        ),
        Family {
            sizes: &[1_000_000],
            unit: Unit::Bytes,
            ..family(
                "burst",
                "Memory kept for each task, after a burst of {n}",
                beside_tokio!(rt => memory_after_burst::<rt::Tasks>),
            )
        },
    ]
}
