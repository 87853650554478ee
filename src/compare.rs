//! Compares the two loops on a workload of your own.
//!
//! ```
//! use uvio::compare::Comparison;
//!
//! let report = Comparison::new("spawn").unit("tasks/s").run(async || {
//!     for _ in 0..1000 {
//!         uvio::create_task(async {}).await.unwrap();
//!     }
//!     1000 // How many operations that was.
//! })?;
//! println!("{report}");
//! assert!(report.ratio() > 0.0);
//! # Ok::<(), uvio::Error>(())
//! ```
//!
//! Build with `--release`, and give a round a tenth of a second of work or more.

use std::fmt;
use std::time::Instant;

use crate::{DefaultPolicy, Error, EventLoopPolicy, Runner, UvPolicy};

/// Fewer rounds than this say nothing about the noise.
const ROUNDS_FOR_A_VERDICT: usize = 3;
/// However steady the rounds were, two runs of one program differ by this much.
const LEAST_NOISE: f64 = 0.02;
const BAR_WIDTH: f64 = 40.0;

/// Runs a workload on both loops in turn, for several rounds.
#[derive(Clone, Debug)]
#[must_use = "a comparison does nothing until it is run"]
pub struct Comparison {
    name: String,
    unit: String,
    rounds: usize,
}

impl Comparison {
    /// A comparison of five rounds, whose report is headed `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), unit: "operations/s".into(), rounds: 5 }
    }

    /// Names the rate in the report. The default is `operations/s`.
    pub fn unit(self, unit: impl Into<String>) -> Self {
        Self { unit: unit.into(), ..self }
    }

    /// Sets how often each loop is measured. Fewer than three rounds never show a clear difference.
    ///
    /// # Panics
    ///
    /// If `rounds` is zero.
    #[track_caller]
    pub fn rounds(self, rounds: usize) -> Self {
        assert!(rounds > 0, "a comparison needs at least one round");
        Self { rounds, ..self }
    }

    /// Times `workload`, which returns how many operations it did.
    ///
    /// Each call gets a new loop on this thread, whatever the policy is. One call on each loop goes
    /// first, untimed, to warm caches. Making and closing the loop are not timed.
    ///
    /// # Errors
    ///
    /// Those of [`try_run`](crate::try_run), as when this is called inside a running loop.
    ///
    /// # Panics
    ///
    /// With any panic of `workload`.
    pub fn run(self, mut workload: impl AsyncFnMut() -> u64) -> Result<Report, Error> {
        let mut rate = |policy: &dyn EventLoopPolicy| {
            Runner::new().loop_factory(|| policy.new_event_loop()).try_run(async {
                let start = Instant::now();
                let operations = workload().await;
                operations as f64 / start.elapsed().as_secs_f64().max(1e-9)
            })
        };
        rate(&DefaultPolicy)?;
        rate(&UvPolicy)?;
        self.measure(rate)
    }

    /// Like [`run`](Self::run), for a workload that makes its loop from the given policy and
    /// returns a rate that it measured itself, as a server under outside load would.
    ///
    /// # Errors
    ///
    /// The first error of `rate`.
    pub fn measure<E>(
        self,
        mut rate: impl FnMut(&dyn EventLoopPolicy) -> Result<f64, E>,
    ) -> Result<Report, E> {
        let policies: [&dyn EventLoopPolicy; 2] = [&DefaultPolicy, &UvPolicy];
        let mut rates = [Vec::new(), Vec::new()];
        for turn in interleave(self.rounds, policies.len()) {
            rates[turn].push(rate(policies[turn])?);
        }
        let [default, uv] = rates.map(Samples::from_iter);
        Ok(Report { name: self.name, unit: self.unit, default, uv })
    }
}

/// Whose turn it is, for each turn of each round. Every round starts with the next contender, so
/// that a machine which drifts favours nobody.
///
/// ```
/// assert!(uvio::compare::interleave(3, 2).eq([0, 1, 1, 0, 0, 1]));
/// ```
pub fn interleave(rounds: usize, contenders: usize) -> impl Iterator<Item = usize> {
    (0..rounds).flat_map(move |round| (0..contenders).map(move |turn| (round + turn) % contenders))
}

/// One figure for each round. It displays as the median and the spread.
///
/// ```
/// let samples = uvio::compare::Samples::from_iter([19_000.0, 21_000.0, 20_000.0]);
/// assert_eq!(samples.to_string(), "20.0k ±5%");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Samples(Vec<f64>);

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(figures: I) -> Self {
        let mut figures = Vec::from_iter(figures);
        figures.sort_by(f64::total_cmp);
        Self(figures)
    }
}

impl Samples {
    /// The figures, lowest first.
    pub fn figures(&self) -> &[f64] {
        &self.0
    }

    /// The middle figure, or NaN if there are none.
    pub fn median(&self) -> f64 {
        match self.0.len() {
            0 => f64::NAN,
            count => self.0[(count - 1) / 2].midpoint(self.0[count / 2]),
        }
    }

    /// Half the range of the figures, as a fraction of the median. The highest and lowest tenth are
    /// left out, so that more rounds do not widen it.
    pub fn spread(&self) -> f64 {
        let tenth = self.0.len() / 10;
        match self.0[tenth..self.0.len() - tenth] {
            [low, .., high] if low < high => (high - low) / 2.0 / self.median().abs(),
            _ => 0.0,
        }
    }

    /// Whether the medians are further apart than the noise: the two spreads together, and at
    /// least 2%. That takes three figures on each side.
    pub fn differs_from(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.median().abs(), other.median().abs());
        let noise = self.spread() * ours + other.spread() * theirs;
        self.0.len().min(other.0.len()) >= ROUNDS_FOR_A_VERDICT
            && (self.median() - other.median()).abs() > noise.max(LEAST_NOISE * ours.max(theirs))
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let median = three_digits(self.median());
        match self.0.len() {
            0 | 1 => f.pad(&median),
            _ => f.pad(&format!("{median} ±{:.0}%", self.spread() * 100.0)),
        }
    }
}

fn three_digits(figure: f64) -> String {
    let (scaled, prefix) = [(1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|(scale, _)| figure.abs() >= 0.9995 * scale)
        .map_or((figure, ""), |(scale, prefix)| (figure / scale, prefix));
    let decimals = [9.995, 99.95].into_iter().filter(|&step| scaled.abs() < step).count();
    format!("{scaled:.decimals$}{prefix}")
}

/// What a [`Comparison`] found. It displays as a bar for each loop, the ratio and the verdict.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The workload's name.
    pub name: String,
    /// The unit of the rates. Higher is better.
    pub unit: String,
    /// The rates on the default loop.
    pub default: Samples,
    /// The rates on the uv loop.
    pub uv: Samples,
}

impl Report {
    /// The uv loop's median rate, divided by the default loop's.
    pub fn ratio(&self) -> f64 {
        self.uv.median() / self.default.median()
    }

    /// The [name](crate::Loop::name) of the faster loop, if [the difference is
    /// clear](Samples::differs_from).
    pub fn faster(&self) -> Option<&'static str> {
        let name = if self.ratio() > 1.0 { "uv" } else { "default" };
        self.uv.differs_from(&self.default).then_some(name)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} ({})", self.name, self.unit)?;
        let best = self.default.median().max(self.uv.median());
        for (name, samples) in [("default", &self.default), ("uv", &self.uv)] {
            let bar = "█".repeat((samples.median() / best * BAR_WIDTH).round() as usize);
            writeln!(f, "  {name:<8} {samples:<12} {bar}")?;
        }
        write!(f, "  uv is {:.2}x default: ", self.ratio())?;
        match self.faster() {
            Some(name) => write!(f, "the {name} loop is faster"),
            None => write!(f, "no clear difference"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(default: &[f64], uv: &[f64]) -> Report {
        let samples = |figures: &[f64]| figures.iter().copied().collect();
        Report { name: "x".into(), unit: "/s".into(), default: samples(default), uv: samples(uv) }
    }

    #[test]
    fn a_difference_beyond_the_noise_names_the_faster_loop() {
        let (slow, fast) = ([99.0, 100.0, 101.0], [109.0, 110.0, 111.0]);
        assert_eq!(report(&slow, &fast).faster(), Some("uv"));
        assert_eq!(report(&fast, &slow).faster(), Some("default"));
        assert!(report(&slow, &fast).to_string().ends_with("1.10x default: the uv loop is faster"));
    }

    #[test]
    fn a_difference_within_the_noise_is_not_clear() {
        let noisy = report(&[90.0, 100.0, 110.0], &[105.0, 110.0, 115.0]);
        let tiny = report(&[100.0; 3], &[101.0; 3]);
        let too_few_rounds = report(&[100.0; 2], &[200.0; 2]);
        let nothing_done = report(&[0.0; 3], &[0.0; 3]);
        for report in [noisy, tiny, too_few_rounds, nothing_done] {
            assert_eq!(report.faster(), None, "{report}");
            assert!(report.to_string().ends_with("no clear difference"));
        }
    }

    #[test]
    fn one_stray_round_in_ten_is_not_noise() {
        let samples = Samples::from_iter([100.0; 9].into_iter().chain([1.0]));
        assert_eq!((samples.median(), samples.spread()), (100.0, 0.0));
        assert_eq!(Samples::from_iter([4.0, 1.0, 2.0, 3.0]).median(), 2.5);
    }

    #[test]
    fn figures_keep_three_digits() {
        let shown = [0.0, 9.996, 35.04, 999.6, 174_210.0, 2.5e7].map(three_digits);
        assert_eq!(shown, ["0.00", "10.0", "35.0", "1.00k", "174k", "25.0M"]);
    }

    #[test]
    fn the_loops_take_turns_after_a_warm_up() {
        let mut turns = Vec::new();
        let report = Comparison::new("names").rounds(2).run(async || {
            turns.push(crate::get_running_loop().unwrap().name());
            1
        });
        assert_eq!(turns, ["default", "uv", "default", "uv", "uv", "default"]);
        assert_eq!(report.unwrap().uv.figures().len(), 2);
    }

    #[test]
    fn a_comparison_inside_a_loop_is_refused() {
        let result = crate::run(async { Comparison::new("nested").run(async || 1) });
        assert!(matches!(result, Err(Error::AnotherLoopRunning)));
    }
}
