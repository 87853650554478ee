//! The command line.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum, value_parser};
use uvio_compare::job::Job;
use uvio_compare::units::{parse_duration, parse_size};

use crate::contender::Contender;
use crate::family::{Family, Group, Row};

/// Measures uvio beside other runtimes.
#[derive(Debug, Parser)]
#[command(name = "./dev bench", bin_name = "./dev bench [--quick | --lean]")]
#[command(after_help = "As the first option, --quick builds without LTO, for profiling. --lean \
    also leaves out the features group, to build sooner.")]
pub struct Options {
    /// Rows, as NAME for its usual sizes or NAME/SIZE for any size [default: all]
    #[arg(value_name = "ROW", value_delimiter = ',')]
    rows: Vec<String>,
    /// Only the rows of these groups
    #[arg(short, long, alias = "groups", value_delimiter = ',')]
    group: Vec<Group>,
    /// Only these runtimes
    #[arg(short, long, alias = "runtimes", value_name = "RUNTIME", value_delimiter = ',')]
    on: Vec<Contender>,
    /// These sizes in place of the usual ones
    #[arg(short, long, alias = "sizes", value_delimiter = ',', value_parser = parse_size)]
    size: Vec<usize>,
    /// How often each runtime runs each row
    #[arg(short, long, default_value_t = 3, value_parser = value_parser!(u16).range(1..))]
    pub rounds: u16,
    /// How long one round lasts [default: 250ms for headline rows, else 150ms; wrk takes 1s or more]
    #[arg(short, long, value_name = "TIME", value_parser = parse_duration)]
    duration: Option<Duration>,
    /// Run the measured process under this command, such as "strace -c" or "perf record -g"
    #[arg(long, value_name = "COMMAND")]
    pub under: Option<String>,
    /// Where results are merged, row by row, and drawn; "docs" publishes them
    #[arg(long, value_name = "FOLDER", default_value = "target/bench")]
    pub output: PathBuf,
    /// Measure nothing: write the tables and the chart from the saved results
    #[arg(long)]
    pub render: bool,
    /// Measure nothing: list the rows
    #[arg(long)]
    pub list: bool,
    /// Be the measured process
    #[arg(long, hide = true)]
    pub worker: Option<Contender>,
}

impl Options {
    pub fn choose_rows<'a>(&self, families: &'a [Family]) -> io::Result<Vec<Row<'a>>> {
        let usual = |family: &'a Family| {
            let sizes = if self.size.is_empty() { family.sizes } else { &self.size };
            sizes.iter().map(move |&size| Row { family, size })
        };
        let mut rows = Vec::new();
        if self.rows.is_empty() {
            rows.extend(families.iter().flat_map(usual));
        }
        for text in &self.rows {
            let refuse = |why: String| io::Error::other(format!("bad row '{text}': {why}"));
            let (name, size) = text.split_once('/').map_or((&**text, None), |(a, b)| (a, Some(b)));
            let family = (families.iter().find(|family| family.name == name))
                .ok_or_else(|| refuse("--list shows the names".into()))?;
            match size {
                Some(size) => rows.push(Row { family, size: parse_size(size).map_err(refuse)? }),
                None => rows.extend(usual(family)),
            }
        }
        rows.retain(|&row| {
            let in_group = self.group.iter().any(|group| group.contains(row.family.group));
            (in_group || self.group.is_empty()) && !self.choose_contenders(row).is_empty()
        });
        if rows.is_empty() {
            return Err(io::Error::other("no row fits all of these options"));
        }
        Ok(rows)
    }

    pub fn choose_contenders(&self, row: Row) -> Vec<Contender> {
        let all = Contender::value_variants().iter().copied();
        all.filter(|&one| row.runs_on(one) && (self.on.is_empty() || self.on.contains(&one)))
            .collect()
    }

    pub fn job(&self, row: Row) -> Job {
        let usual = if Group::Headline.contains(row.family.group) { 250 } else { 150 };
        Job { size: row.size, duration: self.duration.unwrap_or(Duration::from_millis(usual)) }
    }
}
