//! Everything that is measured, with its sizes and targets: one file for each group.

/// `alone!([native, tokio], rt => workload::<rt::Tasks>)`: a workload that times itself, on each of
/// these modules of `runtimes`. It runs on one core, unless a place is given.
macro_rules! alone {
    ($runtimes:tt, $rt:ident => $workload:expr) => {
        alone!($runtimes, $rt => $workload, uvio_compare::system::Place::Server)
    };
    ([$($runtime:ident),*], $rt:ident => $workload:expr, $place:expr) => {
        $crate::family::Work::Alone {
            programs: vec![$({
                use $crate::runtimes::$runtime as $rt;
                ($rt::API, (|job| $rt::block_on($workload(job)).map(Into::into)) as $crate::family::Program)
            }),*],
            place: $place,
        }
    };
}

/// `servers!([native, tokio], rt => rt::serve_echo)`: a server on each of these modules.
macro_rules! servers {
    ([$($runtime:ident),*], $rt:ident => $server:expr) => {
        vec![$({
            use $crate::runtimes::$runtime as $rt;
            let server: $crate::family::Server =
                |listener, message| $rt::block_on($server(listener.into(), message));
            ($rt::API, server)
        }),*]
    };
}

mod features;
mod scaling;
mod scheduler;
mod tcp;

use crate::family::Family;
use crate::target::{Rival, Target};

const KIB: usize = 1024;
const MIB: usize = KIB * KIB;
const LEVEL_WITH_TOKIO: &[Target] = &[Target(1.0, Rival::Tokio)];

pub fn all() -> Vec<Family> {
    let features = if cfg!(feature = "lean") { Vec::new() } else { features::all() };
    [scheduler::all(), tcp::all(), features, scaling::all()].into_iter().flatten().collect()
}
