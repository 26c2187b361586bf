//! Reads the mail in the files that `ingest` and `parse` are given, and counts what is skipped.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use crate::cli::context::{Outcome, note};
use crate::mail::InputError;
use crate::mail::mirror::Mirror;
use crate::mail::posting::Private;
use crate::mail::split::{self, Framing};
use crate::mail::walk::{self, Input};
use crate::raw::RawItem;
use crate::text;

#[derive(clap::Args)]
pub struct MailFiles {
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
    let rule = "a list's name has only letters, digits, -, _ and +, as in llvm-commits";
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_+".contains(c);
    let is_name = !name.is_empty() && name.chars().all(is_allowed);
    is_name.then(|| name.to_lowercase()).ok_or(rule)
}

/// This reason is an error for a file that the user named, but not for one found in a folder.
const NOT_MAIL: &str = "not mail";

/// How many files and mails were skipped, by reason.
#[derive(Default)]
pub struct Skipped {
    reasons: BTreeMap<&'static str, usize>,
    has_errors: bool,
}

impl MailFiles {
    /// Whether the only input is standard input, as when a mail server delivers.
    pub fn is_stdin(&self) -> bool {
        self.paths == [Path::new("-")]
    }

    /// Whether this is a delivery by a mail server, which anyone could have sent. With `--list`,
    /// the operator vouches for the mail.
    pub fn is_unchecked_delivery(&self) -> bool {
        self.single && self.is_stdin() && self.list.is_none()
    }

    /// Passes each mail to `take`, and stops if that fails. A bad file is reported and skipped.
    pub fn read(
        &self,
        shows_progress: bool,
        reason_to_skip: impl Fn(&Input, &RawItem) -> Option<Private>,
        mut take: impl FnMut(RawItem) -> Result<()>,
    ) -> Result<Skipped> {
        let inputs = walk::walk(&self.paths);
        let bar = if shows_progress { progress_bar(&inputs)? } else { ProgressBar::hidden() };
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
                    Ok(mail) => match reason_to_skip(input, &mail) {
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

/// The bar is hidden unless standard error is a terminal.
fn progress_bar(inputs: &[Input]) -> Result<ProgressBar> {
    let bar = ProgressBar::no_length();
    if bar.is_hidden() {
        return Ok(bar);
    }
    let template = if inputs.iter().any(Input::is_stdin) {
        "{spinner} {bytes} read"
    } else {
        let sizes = inputs.iter().map(|input| input.path.metadata().map_or(0, |file| file.len()));
        bar.set_length(sizes.sum());
        "{wide_bar} {bytes}/{total_bytes}, {eta} left"
    };
    Ok(bar.with_style(ProgressStyle::with_template(template)?))
}

impl Skipped {
    fn add(&mut self, input: &Input, error: &InputError) {
        let reason = match error {
            InputError::Empty | InputError::NotMail | InputError::CrLineEnds => NOT_MAIL,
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
        let with_count = |(reason, &count)| format!("{} {reason}", text::grouped(count));
        let reasons = Vec::from_iter(self.reasons.iter().map(with_count));
        if reasons.is_empty() { Ok(()) } else { write!(f, " ({})", reasons.join(", ")) }
    }
}
