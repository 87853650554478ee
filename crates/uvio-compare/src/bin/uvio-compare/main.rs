//! The `uvio-compare` command.

mod workload;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, ValueEnum, value_parser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::{Value, json};
use uvio::compare::{Comparison, Report};
use uvio_compare::system::{Cores, allow_sockets};
use uvio_compare::units::{parse_duration, parse_size};

use workload::{Kind, Workload};

/// Runs the same workloads on uvio's default loop and on its libuv loop, and compares their
/// throughput.
#[derive(Debug, Parser)]
#[command(version, allow_negative_numbers = true)]
struct Options {
    /// Which workloads to run, separated by commas [default: all]
    #[arg(short, long, alias = "workloads", value_name = "NAME", value_delimiter = ',')]
    workload: Vec<Kind>,
    /// How long one round lasts on one loop, such as 250ms or 2s
    #[arg(short, long, value_name = "TIME", default_value = "300ms", value_parser = parse_duration)]
    duration: Duration,
    /// How many rounds each loop runs; fewer than 3 never show a clear difference
    #[arg(short, long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = value_parser!(u16).range(1..=1000))]
    rounds: u16,
    /// How many connections the network workloads use
    #[arg(short, long, value_name = "N", default_value_t = 50)]
    #[arg(value_parser = value_parser!(u16).range(1..=25_000))]
    connections: u16,
    /// The sizes of the echoed messages, separated by commas
    #[arg(short, long, value_name = "BYTES", value_delimiter = ',')]
    #[arg(default_value = "1KiB,10KiB,100KiB", value_parser = parse_size)]
    size: Vec<usize>,
    /// Print only JSON on standard output
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Output(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(Failure::Output(error)) => fail("cannot print the results", &error),
        Err(Failure::Workload(name, error)) => fail(&name, &error),
    }
}

enum Failure {
    Workload(String, io::Error),
    Output(io::Error),
}

fn fail(subject: &str, error: &io::Error) -> ExitCode {
    eprintln!("error: {subject}: {error}");
    ExitCode::FAILURE
}

fn run(options: &Options) -> Result<(), Failure> {
    let workloads = choose_workloads(options);
    if workloads.iter().any(Workload::uses_network) {
        // Both ends of each connection are in this process.
        allow_sockets(2 * usize::from(options.connections)).map_err(|error| {
            Failure::Workload(format!("--connections {}", options.connections), error)
        })?;
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this build is not optimised, so its figures mean little");
    }
    let cores = Cores::find();
    let progress = progress_bar(workloads.len() * usize::from(options.rounds) * 2);
    let print = |text: String| {
        progress.suspend(|| writeln!(io::stdout(), "{text}")).map_err(Failure::Output)
    };

    let mut reports = Vec::new();
    for (workload, number) in workloads.iter().zip(1..) {
        if progress.is_hidden() {
            eprintln!("[{number}/{}] {}", workloads.len(), workload.name);
        }
        progress.set_message(workload.name.clone());
        let report = Comparison::new(&workload.name)
            .unit(workload.unit)
            .rounds(options.rounds.into())
            .measure(|policy| {
                workload.rate(policy, options.duration, &cores).inspect(|_| progress.inc(1))
            })
            .map_err(|error| Failure::Workload(workload.name.clone(), error))?;
        if !options.json {
            print(format!("{report}\n"))?;
        }
        reports.push(report);
    }
    print(if options.json {
        format!("{:#}", json!({ "workloads": Vec::from_iter(reports.iter().map(to_json)) }))
    } else {
        "Each figure is a median, and ± is how far its rounds strayed. Higher is better.".into()
    })
}

fn choose_workloads(options: &Options) -> Vec<Workload> {
    let is_chosen = |kind: &&Kind| options.workload.is_empty() || options.workload.contains(kind);
    let kinds = Kind::value_variants().iter().filter(is_chosen);
    kinds.flat_map(|kind| kind.workloads(&options.size, options.connections.into())).collect()
}

fn progress_bar(turns: usize) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{bar:30} {eta} left: {msg}").expect("a valid template");
    ProgressBar::new(turns as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}

fn to_json(report: &Report) -> Value {
    json!({
        "name": report.name,
        "unit": report.unit,
        "default": report.default.median(),
        "uv": report.uv.median(),
        "ratio": report.ratio(),
        "faster": report.faster(),
        "spread": { "default": report.default.spread(), "uv": report.uv.spread() },
        "rounds": { "default": report.default.figures(), "uv": report.uv.figures() },
    })
}
