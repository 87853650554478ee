//! Tasks, timers and channels, beside every peer.

use uvio_compare::runtime::FuturesChannel;
use uvio_compare::tasks::{ping_pong, self_wake, set_and_cancel_timers, spawn_and_join};

use crate::family::{Family, Group, Unit};
use crate::target::{Rival, Target};
use crate::workloads::sleeping;

macro_rules! on_every_peer {
    ($($workload:tt)*) => { alone!([native, tokio, smol, compio, monoio], $($workload)*) };
}

pub fn all() -> Vec<Family> {
    let family = |name, title, sizes, work| Family {
        name,
        group: Group::Scheduler,
        title,
        sizes,
        unit: Unit::Nanoseconds,
        targets: &[Target(2.0, Rival::BestPeer)],
        work,
    };
    vec![
        family(
            "spawn",
            "Spawn and join, batches of {n}",
            &[1000],
            on_every_peer!(rt => spawn_and_join::<rt::Tasks>),
        ),
        family(
            "wake",
            "Self-wake, {n} task{s}",
            &[100],
            on_every_peer!(rt => self_wake::<rt::Tasks>),
        ),
        family(
            "timers",
            "Set and cancel a timer, {n} live",
            &[10_000],
            on_every_peer!(rt => set_and_cancel_timers::<rt::Tasks>),
        ),
        Family {
            targets: &[Target(1.4, Rival::BestPeer)],
            ..family(
                "futures-channel",
                "Ping-pong over futures channels",
                &[1],
                on_every_peer!(rt => ping_pong::<rt::Tasks, FuturesChannel>),
            )
        },
        family(
            "own-channel",
            "Ping-pong over each runtime's own channel",
            &[1],
            alone!([native, tokio, smol, monoio], rt => ping_pong::<rt::Tasks, rt::OwnChannel>),
        ),
        Family {
            unit: Unit::Bytes,
            // At most 60% of the smallest.
            targets: &[Target(1.0 / 0.6, Rival::BestPeer)],
            ..family(
                "sleeping",
                "Memory of a sleeping task, among {n}",
                &[1_000_000],
                on_every_peer!(rt => sleeping::memory::<rt::Tasks>),
            )
        },
        Family {
            unit: Unit::Microseconds,
            // At most 25% over the lowest.
            targets: &[Target(1.0 / 1.25, Rival::BestPeer)],
            ..family(
                "lateness",
                "Lateness of a {n} µs sleep",
                &[1500],
                on_every_peer!(rt => sleeping::lateness::<rt::Tasks>),
            )
        },
    ]
}
