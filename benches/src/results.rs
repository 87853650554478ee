//! The readings, as they are saved.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs, io, thread};

use serde::{Deserialize, Serialize};
use uvio::compare::Samples;

use crate::contender::Contender;
use crate::family::Row;
use crate::measure::usage::field;

const FILE: &str = "performance.json";

/// One round of one contender.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    /// In the row's unit.
    pub value: f64,
    pub p99_us: Option<f64>,
    /// How much of a core the measured process used.
    pub cpu_percent: Option<f64>,
    /// Near 100, the client may be what limits the row.
    pub client_cpu_percent: Option<f64>,
    pub peak_memory_mib: Option<f64>,
}

/// One row, all from one run, since only then do its ratios mean anything.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measured {
    pub name: String,
    pub size: usize,
    pub unit: String,
    pub round_ms: u128,
    /// The machine, the build and the peers' versions.
    pub setting: String,
    pub rounds: BTreeMap<Contender, Vec<Reading>>,
}

impl Measured {
    pub fn new(row: Row, duration: Duration) -> Self {
        Self {
            name: row.family.name.into(),
            size: row.size,
            unit: row.family.unit.to_string(),
            round_ms: duration.as_millis(),
            setting: setting(),
            rounds: BTreeMap::new(),
        }
    }

    pub fn samples(&self, contender: Contender) -> Option<Samples> {
        Some(self.rounds.get(&contender)?.iter().map(|reading| reading.value).collect())
    }

    /// A row of size 100, with three equal rounds for each contender.
    #[cfg(test)]
    pub fn example(name: &str, values: &[(Contender, f64)]) -> Self {
        let rounds = |&(who, value)| (who, vec![Reading { value, ..Reading::default() }; 3]);
        let rounds = values.iter().map(rounds).collect();
        Self { name: name.into(), size: 100, rounds, ..Self::default() }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Results {
    pub rows: Vec<Measured>,
}

impl Results {
    pub fn load(folder: &Path) -> io::Result<Self> {
        let path = folder.join(FILE);
        serde_json::from_str(&read_or(&path, r#"{"rows": []}"#)?)
            .map_err(|error| io::Error::other(format!("cannot read {}: {error}", path.display())))
    }

    pub fn merge(&mut self, new: Measured) {
        self.rows.retain(|old| (&old.name, old.size) != (&new.name, new.size));
        self.rows.push(new);
        self.rows.sort_by(|a, b| (&a.name, a.size).cmp(&(&b.name, b.size)));
    }

    /// Writes one row to a line, so that a partial run makes a small change.
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        let rows = self.rows.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        fs::create_dir_all(folder)?;
        fs::write(folder.join(FILE), format!("{{\"rows\": [\n{}\n]}}\n", rows.join(",\n")))
    }
}

pub fn read_or(path: &Path, if_absent: &str) -> io::Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(if_absent.into()),
        read => read,
    }
}

fn setting() -> String {
    static SETTING: LazyLock<String> = LazyLock::new(|| {
        let processor = field("/proc/cpuinfo", "model name").unwrap_or("unknown processor".into());
        let cores = thread::available_parallelism().map_or(0, usize::from);
        let system = rustix::system::uname();
        let release = system.release().to_string_lossy();
        let kernel = release.split(['-', '+']).next().unwrap_or_default();
        let program = env::current_exe().unwrap_or_default();
        let profile = program.iter().nth_back(2).unwrap_or_default().display();
        let peers = Contender::PEERS.map(|peer| format!("{peer} {}", locked_version(peer)));
        let peers = [&peers[..], &Vec::from_iter(crate::runtimes::python::versions())].concat();
        format!("{processor}, {cores} cores, Linux {kernel}; {profile} build; {}", peers.join(", "))
    });
    SETTING.clone()
}

fn locked_version(peer: Contender) -> &'static str {
    let entry = format!("name = \"{peer}\"\nversion = \"");
    let rest = include_str!("../Cargo.lock").split_once(&entry).unwrap_or_default().1;
    rest.split('"').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partial_run_replaces_whole_rows_and_keeps_the_rest() {
        let folder = tempfile::tempdir().unwrap();
        for (name, who) in
            [("wake", Contender::Uv), ("spawn", Contender::Uv), ("wake", Contender::Smol)]
        {
            let mut results = Results::load(folder.path()).unwrap();
            results.merge(Measured::example(name, &[(who, 1.0)]));
            results.save(folder.path()).unwrap();
        }
        let rows = Results::load(folder.path()).unwrap().rows;
        let kept = rows.iter().flat_map(|row| row.rounds.keys().map(|&who| (&*row.name, who)));
        assert!(kept.eq([("spawn", Contender::Uv), ("wake", Contender::Smol)]));
    }
}
