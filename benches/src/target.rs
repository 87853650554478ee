//! What each row is held to. A target is a ratio within one run, and holds for each of our loops.

use std::fmt;

use uvio::compare::Samples;

use crate::contender::Contender;
use crate::family::Unit;
use crate::results::{Measured, Reading};

/// So many times as good as a rival: that much faster, or that much smaller.
#[derive(Clone, Copy, Debug)]
pub struct Target(pub f64, pub Rival);

#[derive(Clone, Copy, Debug)]
pub enum Rival {
    Tokio,
    /// The best of [`Contender::PEERS`] on the row.
    BestPeer,
    /// Bare epoll or bare libuv, whichever the loop is built on.
    Bare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Met,
    /// Short of the target, by less than the rounds can tell apart.
    WithinNoise,
    Missed,
}

impl Target {
    /// How many times as good as its rival `ours` was, if both were measured.
    pub fn judge(self, measured: &Measured, unit: Unit, ours: Contender) -> Option<(f64, Verdict)> {
        let Self(factor, rival) = self;
        let rivals: &[Contender] = match rival {
            Rival::Tokio => &[Contender::Tokio],
            Rival::BestPeer => &Contender::PEERS,
            Rival::Bare if ours.is_on_uv_loop() => &[Contender::Libuv],
            Rival::Bare => &[Contender::Epoll],
        };
        let ours = measured.rounds.get(&ours).filter(|_| ours.is_ours())?;
        // Raising a ratio to this power makes more of it better.
        let sense = if unit == Unit::PerSecond { 1 } else { -1 };
        // Round by round, since the machine's speed drifts between rounds far more than within one.
        let ratios_to = |theirs: &Vec<Reading>| -> Samples {
            ours.iter().zip(theirs).map(|(a, b)| (a.value / b.value).powi(sense)).collect()
        };
        let ratios = (rivals.iter().filter_map(|rival| measured.rounds.get(rival)).map(ratios_to))
            .min_by(|a, b| a.median().total_cmp(&b.median()))?;
        let goal = Samples::from_iter(vec![factor; ours.len()]);
        let verdict = match ratios.median() {
            ratio if ratio >= factor => Verdict::Met,
            _ if ours.len() >= 3 && !ratios.differs_from(&goal) => Verdict::WithinNoise,
            _ => Verdict::Missed,
        };
        Some((ratios.median(), verdict))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rival = match self.1 {
            Rival::Tokio => "tokio",
            Rival::BestPeer => "best peer",
            Rival::Bare => "bare loop",
        };
        write!(f, "{}x {rival}", (self.0 * 100.0).round() / 100.0)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Met => "met",
            Self::WithinNoise => "short, within noise",
            Self::Missed => "missed",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contender::Contender::*;

    #[test]
    fn the_best_peer_depends_on_the_unit() {
        let row =
            Measured::example("spawn", &[(Uv, 20.0), (Tokio, 160.0), (Monoio, 40.0), (Epoll, 1.0)]);
        let judge = |unit| Target(2.0, Rival::BestPeer).judge(&row, unit, Uv);
        assert_eq!(judge(Unit::Nanoseconds), Some((2.0, Verdict::Met)));
        assert_eq!(judge(Unit::PerSecond), Some((0.125, Verdict::Missed)));
    }

    #[test]
    fn a_change_of_speed_between_rounds_hides_no_gap() {
        let mut row = Measured::example("echo", &[(Uv, 90.0), (Tokio, 100.0)]);
        for rounds in row.rounds.values_mut() {
            rounds[0].value *= 2.0;
        }
        let judged = Target(1.0, Rival::Tokio).judge(&row, Unit::PerSecond, Uv);
        assert_eq!(judged, Some((0.9, Verdict::Missed)));
    }

    #[test]
    fn each_loop_is_held_to_its_own_limit() {
        let row = Measured::example(
            "echo",
            &[(Default, 94.0), (Uv, 94.0), (Epoll, 100.0), (Libuv, 200.0)],
        );
        let judge = |ours| Target(0.95, Rival::Bare).judge(&row, Unit::PerSecond, ours);
        assert_eq!(judge(Default), Some((0.94, Verdict::WithinNoise)));
        assert_eq!(judge(Uv), Some((0.47, Verdict::Missed)));
        assert_eq!(judge(Epoll), None);
        assert_eq!(Target(1.0, Rival::Tokio).judge(&row, Unit::PerSecond, Uv), None);
    }
}
