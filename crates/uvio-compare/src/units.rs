//! Durations and sizes, as people write them.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = KIB * KIB;

/// Reads `250ms`, `1.5s`, or a bare number of seconds.
///
/// # Errors
///
/// It is none of those, or is outside 1 ms to an hour.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    scaled(text, &[("", 1.0), ("s", 1.0), ("ms", 1e-3)])
        .filter(|seconds| (1e-3..=3600.0).contains(seconds))
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "expected a time from 1ms to 3600s, such as 250ms or 2s".into())
}

/// Reads `100`, `10k`, `10KiB` or `1MiB`.
///
/// # Errors
///
/// It is none of those, or is outside 1 byte to 64 MiB.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let (kib, mib) = (KIB as f64, MIB as f64);
    scaled(text, &[("", 1.0), ("b", 1.0), ("k", kib), ("kib", kib), ("m", mib), ("mib", mib)])
        .filter(|bytes| (1.0..=64.0 * mib).contains(bytes) && bytes.fract() == 0.0)
        .map(|bytes| bytes as usize)
        .ok_or_else(|| "expected a size from 1 byte to 64MiB, such as 100, 10KiB or 1MiB".into())
}

/// Writes a size in the largest unit that divides it.
pub fn show_size(bytes: usize) -> String {
    let unit = [(MIB, "MiB"), (KIB, "KiB")].into_iter().find(|unit| bytes.is_multiple_of(unit.0));
    let (scale, name) = unit.unwrap_or((1, "B"));
    format!("{} {name}", bytes / scale)
}

fn scaled(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let (_, scale) =
        units.iter().find(|unit| unit.0.eq_ignore_ascii_case(&text[number.len()..]))?;
    Some(number.trim().parse::<f64>().ok()? * scale)
}
