//! Shows results: on the terminal, as Markdown and as a chart.

mod chart;
mod markdown;
pub mod terminal;

use std::path::Path;
use std::{fs, io};

use uvio::compare::Samples;

use crate::contender::Contender;
use crate::family::{Family, Row};
use crate::results::{Measured, Reading, Results, read_or};

const DETAILS: [&str; 4] = ["p99, µs", "CPU, %", "Client CPU, %", "Peak memory, MiB"];

pub fn write_files(results: &Results, families: &[Family], folder: &Path) -> io::Result<()> {
    let rows = Vec::from_iter(families.iter().flat_map(|family| {
        let own = results.rows.iter().filter(move |measured| measured.name == family.name);
        own.map(move |measured| (Row { family, size: measured.size }, measured))
    }));
    if rows.is_empty() {
        return Err(io::Error::other(format!("{} holds no results", folder.display())));
    }
    let page = folder.join("performance.md");
    let text = read_or(&page, "# Performance\n\n![The headline rows](performance.svg)\n")?;
    fs::write(page, markdown::update(text, &rows)?)?;
    fs::write(folder.join("performance.svg"), chart::draw(&rows))
}

/// The medians that go under [`DETAILS`].
fn details(measured: &Measured, contender: Contender) -> [String; 4] {
    let median = |pick: fn(&Reading) -> Option<f64>| {
        let figures = measured.rounds[&contender].iter().map(pick).collect::<Option<Samples>>();
        figures.as_ref().map(show_median).unwrap_or_default()
    };
    [
        median(|reading| reading.p99_us),
        median(|reading| reading.cpu_percent),
        median(|reading| reading.client_cpu_percent),
        median(|reading| reading.peak_memory_mib),
    ]
}

fn show_median(samples: &Samples) -> String {
    Samples::from_iter([samples.median()]).to_string()
}
