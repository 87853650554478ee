//! Measures uvio beside other runtimes. `families/` lists what is measured, `runtimes/` says how
//! each runtime is used, `measure/` runs one round, and `report/` shows the results.

mod contender;
mod families;
mod family;
mod measure;
mod options;
mod report;
mod results;
mod runtimes;
mod target;
mod workloads;

use std::io;
use std::process::ExitCode;

use clap::Parser;
use indicatif::{ProgressBar, ProgressFinish};
use uvio::compare::interleave;
use uvio_compare::system::Cores;

use contender::Contender;
use family::Row;
use options::Options;
use results::{Measured, Results};

fn main() -> ExitCode {
    run(&Options::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: &Options) -> io::Result<()> {
    let families = families::all();
    let rows = options.choose_rows(&families)?;
    if let Some(contender) = options.worker {
        return measure::worker::run(rows[0], contender, options.job(rows[0]));
    }
    if options.list {
        for row in rows {
            println!(
                "{:<24} {:<10} {}",
                row.to_string(),
                row.family.group.to_string(),
                row.title()
            );
        }
        return Ok(());
    }
    let mut results = Results::load(&options.output)?;
    let failures = if options.render { 0 } else { measure_rows(&rows, options, &mut results)? };
    report::write_files(&results, &families, &options.output)?;
    eprintln!("The results are in {}/performance.{{json,md,svg}}", options.output.display());
    match failures {
        0 => Ok(()),
        _ => Err(io::Error::other(format!("{failures} measurements failed, as shown above"))),
    }
}

/// Prints and saves each row as it ends, and returns how many contenders failed.
fn measure_rows(rows: &[Row], options: &Options, results: &mut Results) -> io::Result<usize> {
    let cores = Cores::find();
    let progress = ProgressBar::new(rows.len() as u64).with_finish(ProgressFinish::AndClear);
    let (mut failures, mut misses) = (0, Vec::new());
    for &row in progress.wrap_iter(rows.iter()) {
        let contenders = options.choose_contenders(row);
        let job = options.job(row);
        let mut measured = Measured::new(row, job.duration);
        let mut failed = Vec::<Contender>::new();
        for turn in interleave(options.rounds.into(), contenders.len()) {
            let contender = contenders[turn];
            if failed.contains(&contender) {
                continue;
            }
            match measure::round(row, contender, job, options.under.as_deref(), &cores) {
                Ok(reading) => measured.rounds.entry(contender).or_default().push(reading),
                Err(error) => {
                    progress.suspend(|| eprintln!("error: {row} on {contender}: {error}"));
                    measured.rounds.remove(&contender);
                    failed.push(contender);
                }
            }
        }
        failures += failed.len();
        if !measured.rounds.is_empty() {
            progress.suspend(|| println!("{}", report::terminal::row(row, &measured)));
            misses.extend(report::terminal::misses(row, &measured));
            results.merge(measured);
            results.save(&options.output)?;
        }
    }
    drop(progress);
    println!("Targets missed: {}", misses.len());
    misses.iter().for_each(|miss| println!("  {miss}"));
    Ok(failures)
}
