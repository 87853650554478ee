//! Draws the headline rows as bars: costs on the left, rates on the right.

use super::show_median;
use crate::contender::Contender;
use crate::family::{Row, Unit};
use crate::results::Measured;

const COLUMNS: [(&str, &[&str]); 2] = [
    (
        "Tasks and timers: shorter is better",
        &[
            "spawn/1000",
            "wake/100",
            "timers/10000",
            "own-channel/1",
            "sleeping/1000000",
            "lateness/1500",
        ],
    ),
    (
        "TCP round trips a second: longer is better",
        &["echo/100", "echo-large/102400", "pipelined/50", "two-writes/50", "busy-poll/32"],
    ),
];

const MARGIN: usize = 20;
const COLUMN_WIDTH: usize = 440;
const LABEL_WIDTH: usize = 122;
const LONGEST_BAR: f64 = 185.0;
const LINE: usize = 17;

/// The chart brings its own background, so it reads on any page, and follows a dark theme.
const STYLE: &str = "
text { font: 12px system-ui, 'Segoe UI', Helvetica, Arial, sans-serif; fill: #1f2328 }
.heading { font-size: 16px; font-weight: 600 }
.title, .strong { font-weight: 600 }
.card { fill: #ffffff; stroke: #d1d9e0 }
.default { fill: #2f81f7 }
.uv { fill: #e8820c }
.peer { fill: #818b98 }
.other { fill: #818b98; fill-opacity: 0.45 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .card { fill: #0d1117; stroke: #3d444d }
}
";

pub fn draw(rows: &[(Row, &Measured)]) -> String {
    let (mut body, mut height) = (String::new(), 0);
    for (index, (heading, names)) in COLUMNS.into_iter().enumerate() {
        let (x, mut y) = (MARGIN + index * COLUMN_WIDTH, MARGIN + 14);
        body += &text(x, y, "class='heading'", heading);
        for name in names {
            if let Some(&(row, measured)) = rows.iter().find(|one| one.0.to_string() == *name) {
                y += 2 * LINE - 4;
                body += &panel(x, y, row, measured);
                y += measured.rounds.len() * LINE + 2;
            }
        }
        height = height.max(y + MARGIN);
    }
    let width = MARGIN + 2 * COLUMN_WIDTH;
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         viewBox='0 0 {width} {height}' role='img'>\n\
         <title>uvio's two loops beside other runtimes</title>\n<style>{STYLE}</style>\n\
         <rect class='card' x='0.5' y='0.5' width='{}' height='{}' rx='8'/>\n{body}</svg>\n",
        width - 1,
        height - 1,
    )
}

fn panel(x: usize, y: usize, row: Row, measured: &Measured) -> String {
    let bars = Vec::from_iter(
        measured.rounds.keys().filter_map(|&one| Some((one, measured.samples(one)?))),
    );
    let longest =
        bars.iter().map(|(_, samples)| samples.median()).fold(f64::MIN_POSITIVE, f64::max);
    let mut svg = text(x, y, "class='title'", &row.title());
    for ((contender, samples), line) in bars.into_iter().zip(1..) {
        let (left, y) = (x + LABEL_WIDTH, y + 2 + line * LINE);
        let length = (samples.median() / longest * LONGEST_BAR).max(1.0).round() as usize;
        let weight = if contender.is_ours() { "class='strong'" } else { "" };
        let note = match row.family.name {
            // Spinning buys its speed with processor time.
            "busy-poll" => format!("at {}% CPU", super::details(measured, contender)[1]),
            _ if row.family.unit == Unit::PerSecond => String::new(),
            _ => measured.unit.clone(),
        };
        svg += &text(left - 6, y, "text-anchor='end'", &contender.label());
        svg += &format!(
            "<rect class='{}' x='{left}' y='{}' width='{length}' height='12' rx='2'/>\n",
            colour(contender),
            y - 10,
        );
        svg += &text(left + length + 5, y, weight, &format!("{} {note}", show_median(&samples)));
    }
    svg
}

fn colour(contender: Contender) -> &'static str {
    match contender {
        _ if contender.is_on_uv_loop() => "uv",
        _ if contender.is_ours() => "default",
        _ if Contender::PEERS.contains(&contender) => "peer",
        _ => "other",
    }
}

fn text(x: usize, y: usize, attributes: &str, content: &str) -> String {
    format!("<text x='{x}' y='{y}' {attributes}>{}</text>\n", content.trim_end())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_charted_row_is_measured_by_default() {
        let families = crate::families::all();
        let rows = families
            .iter()
            .flat_map(|one| one.sizes.iter().map(|size| format!("{}/{size}", one.name)));
        let rows = Vec::from_iter(rows);
        for name in super::COLUMNS.iter().flat_map(|column| column.1) {
            assert!(rows.contains(&name.to_string()), "{name}");
        }
    }
}
