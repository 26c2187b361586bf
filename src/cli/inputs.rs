//! Reads the files that `ingest` and `parse` are given, and keeps count of what was passed over.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::{Outcome, note};
use crate::mail::InputError;
use crate::mail::mirror::Mirror;
use crate::mail::posting::Private;
use crate::mail::split::{self, Framing};
use crate::mail::walk::{self, Input};
use crate::raw::RawItem;
use crate::text;

#[derive(clap::Args)]
pub struct Inputs {
    /// Files, folders, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The list of mail that does not name its own
    #[arg(long, value_name = "NAME", value_parser = list_name)]
    list: Option<String>,
    /// Take each input as one mail, as a mail server delivers it, whatever its body holds
    #[arg(long)]
    single: bool,
}

pub fn list_name(name: &str) -> Result<String, &'static str> {
    let is_name =
        !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_+".contains(&b));
    is_name
        .then(|| name.to_lowercase())
        .ok_or("a list's name has only letters, digits, -, _ and +, as in llvm-commits")
}

/// In a folder this is no error.
const NOT_MAIL: &str = "not mail";

/// What was not read, by reason.
#[derive(Default)]
pub struct Skipped {
    reasons: BTreeMap<&'static str, usize>,
    has_errors: bool,
}

impl Inputs {
    /// Whether there is only standard input, as when a mail server delivers.
    pub fn is_a_delivery(&self) -> bool {
        self.paths == [Path::new("-")]
    }

    /// Whether a mail server delivers a mail that nobody has looked at, or vouched for with `--list`.
    pub fn is_live(&self) -> bool {
        self.single && self.is_a_delivery() && self.list.is_none()
    }

    /// Gives each mail to `take`. A bad file is named and skipped; only an error from `take` stops it.
    pub fn read(
        &self,
        shows_progress: bool,
        screen: impl Fn(&Input, &RawItem) -> Option<Private>,
        mut take: impl FnMut(RawItem) -> Result<()>,
    ) -> Result<Skipped> {
        let inputs = walk::walk(&self.paths);
        let bar = if shows_progress { progress_bar(&inputs) } else { ProgressBar::hidden() };
        let mut skipped = Skipped::default();
        let mut mirror = Mirror::new(&inputs);
        for input in &inputs {
            let list = self.list.clone().or_else(|| input.list.clone());
            let framing = match (self.single, input.is_volume()) {
                (true, _) => Framing::Single,
                (_, true) => Framing::Volume,
                _ => Framing::Unknown,
            };
            let mails: Box<dyn Iterator<Item = _>> = match input.open() {
                Ok(file) if bar.is_hidden() => split::split_as(framing, file, list),
                Ok(file) => split::split_as(framing, bar.wrap_read(file), list),
                Err(error) => Box::new([Err(InputError::Io(error))].into_iter()),
            };
            for mail in mails {
                match mail {
                    Ok(mail) if mirror.repeats(input, &mail) => skipped.count("also in a volume"),
                    Ok(mail) => match screen(input, &mail) {
                        Some(private) => skipped.count(private.into()),
                        None => take(mail)?,
                    },
                    Err(error) => bar.suspend(|| skipped.add(input, &error)),
                }
            }
        }
        bar.finish_and_clear();
        Ok(skipped)
    }
}

/// It draws only on a terminal.
fn progress_bar(inputs: &[Input]) -> ProgressBar {
    let bar = ProgressBar::no_length();
    if !bar.is_hidden() {
        let total: Option<u64> = inputs
            .iter()
            .map(|input| {
                (!input.is_stdin()).then(|| input.path.metadata().map_or(0, |file| file.len()))
            })
            .sum();
        let template = if total.is_some() {
            "{wide_bar} {bytes}/{total_bytes}, {eta} left"
        } else {
            "{spinner} {bytes} read"
        };
        bar.set_length(total.unwrap_or(0));
        bar.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
    }
    bar
}

impl Skipped {
    fn add(&mut self, input: &Input, error: &InputError) {
        let reason = match error {
            InputError::Empty | InputError::NotMail | InputError::BareReturns => NOT_MAIL,
            InputError::Io(_) => "unreadable",
            InputError::Truncated(_) => "truncated",
            InputError::TooLarge | InputError::TooDeep | InputError::UnpacksTooLarge => {
                "over a limit"
            }
        };
        self.count(reason);
        if input.is_named || reason != NOT_MAIL {
            self.has_errors = true;
            note(format_args!("error: {}: {error}", input.name()));
        }
    }

    fn count(&mut self, reason: &'static str) {
        *self.reasons.entry(reason).or_default() += 1;
    }

    pub fn add_forgotten(&mut self, count: usize) {
        self.reasons.extend((count > 0).then_some(("forgotten on request", count)));
    }

    pub fn add_unindexable(&mut self, count: usize) {
        self.reasons.extend((count > 0).then_some(("beyond indexing", count)));
        self.has_errors |= count > 0;
    }

    pub fn is_empty(&self) -> bool {
        self.reasons.is_empty()
    }

    pub fn outcome(&self) -> Outcome {
        if self.has_errors { Outcome::Incomplete } else { Outcome::Done }
    }
}

impl std::fmt::Display for Skipped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} skipped", text::grouped(self.reasons.values().sum()))?;
        let reasons: Vec<String> = self
            .reasons
            .iter()
            .map(|(reason, count)| format!("{} {reason}", text::grouped(*count)))
            .collect();
        if reasons.is_empty() { Ok(()) } else { write!(f, " ({})", reasons.join(", ")) }
    }
}
