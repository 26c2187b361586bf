//! Formats measurements as Markdown tables.

use std::time::Duration;

/// Prints `rows` under `header`, in aligned columns.
pub fn table<const N: usize>(header: [&str; N], rows: &[[String; N]]) {
    let header = header.map(str::to_owned);
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].len()).fold(header[column].len(), usize::max)
    });
    let rule = widths.map(|width| "-".repeat(width));
    println!();
    for row in [&header, &rule].into_iter().chain(rows) {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        println!("| {} |", cells.collect::<Vec<_>>().join(" | "));
    }
}

/// A bound that a figure should keep.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl Target {
    /// A table row: a figure's name, its value, this target, and whether the target was met.
    pub fn check(self, what: &str, value: f64) -> [String; 4] {
        let (target, met) = match self {
            Self::AtLeast(bound) => (format!("at least {bound}"), value >= bound),
            Self::AtMost(bound) => (format!("at most {bound}"), value <= bound),
        };
        let verdict = if met { "met" } else { "MISSED" };
        [what.to_owned(), format!("{value:.2}"), target, verdict.to_owned()]
    }
}

pub fn targets(rows: &[[String; 4]]) {
    table(["Figure", "Measured", "Target", ""], rows);
}

/// The rows for the disk and memory targets, which apply to an ingest of any size.
pub fn footprint(disk: u64, mail: u64, heap: Option<u64>) -> Vec<[String; 4]> {
    let disk = Target::AtMost(0.55).check("Disk / raw mail", disk as f64 / mail as f64);
    let heap = heap.map(|heap| Target::AtMost(512.0).check("Peak heap, MB", megabytes(heap)));
    [disk].into_iter().chain(heap).collect()
}

/// The time that `percent` of `times` do not exceed. There must be at least one.
pub fn percentile(times: &mut [Duration], percent: usize) -> Duration {
    times.sort_unstable();
    times[(times.len() * percent).div_ceil(100) - 1]
}

pub fn megabytes(bytes: u64) -> f64 {
    bytes as f64 / 1e6
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// A row for `ours` as a share of the baseline's figure, if there is a baseline.
pub fn against_baseline(
    what: &str,
    target: Target,
    ours: f64,
    baseline: Option<f64>,
) -> Option<[String; 4]> {
    baseline.map(|theirs| {
        target.check(&format!("{what}: {ours:.1} / the baseline's {theirs:.1}"), ours / theirs)
    })
}
