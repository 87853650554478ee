//! A row, as it is printed when it ends.

use super::{DETAILS, details};
use crate::contender::Contender;
use crate::family::Row;
use crate::results::Measured;
use crate::target::Verdict;

pub fn row(row: Row, measured: &Measured) -> String {
    let line = |name: &str, median: &str, details: [&str; 4], targets: &str| {
        let [p99, cpu, client, memory] = details;
        let line = format!(
            "  {name:<15} {median:<13} {p99:>8} {cpu:>7} {client:>14} {memory:>17}  {targets}"
        );
        format!("{}\n", line.trim_end())
    };
    let mut text = format!("{row}: {}\n", row.title());
    text += &line("", &measured.unit, DETAILS, "");
    for &contender in measured.rounds.keys() {
        let median = measured.samples(contender).expect("it was measured").to_string();
        let targets = Vec::from_iter(judge(row, measured, contender).map(|(text, _)| text));
        let details = details(measured, contender);
        text += &line(
            &contender.to_string(),
            &median,
            details.each_ref().map(|one| &**one),
            &targets.join("; "),
        );
    }
    text
}

pub fn misses(row: Row, measured: &Measured) -> impl Iterator<Item = String> {
    measured.rounds.keys().flat_map(move |&contender| {
        let missed = judge(row, measured, contender).filter(|judged| judged.1 == Verdict::Missed);
        missed.map(move |(text, _)| format!("{:<24} {contender:<15} {text}", row.to_string()))
    })
}

fn judge(
    row: Row,
    measured: &Measured,
    ours: Contender,
) -> impl Iterator<Item = (String, Verdict)> {
    row.family.targets.iter().filter_map(move |target| {
        let (ratio, verdict) = target.judge(measured, row.family.unit, ours)?;
        Some((format!("{ratio:.2}x for a target of {target}: {verdict}"), verdict))
    })
}
