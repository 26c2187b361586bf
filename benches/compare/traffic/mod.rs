//! Generates any amount of mail that resembles LLVM's, from a seed, in order of time and in
//! constant memory.
//!
//! [`vocabulary`] has the names, [`text`] writes prose and diffs with them, and [`change`] writes
//! all the mail of one change. This module interleaves the changes.

mod change;
mod text;
mod vocabulary;

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Result;
use fastrand::Rng;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use self::change::{ChangeGenerator, Pending, Push};
pub use self::vocabulary::Vocabulary;
use crate::maildir::Maildir;
use crate::templates::{self, Mail, after};

pub const FIRST_PR: u32 = 100_000;
/// The three lists together carry about 1,150 mails a day.
const SECONDS_PER_MAIL: i64 = 75;
/// 1 September 2026, around which traffic of every length ends.
pub const END: Timestamp = Timestamp::constant(1_788_220_800, 0);

/// Everything that decides the traffic.
#[derive(clap::Args)]
pub struct Spec {
    /// How many messages to make
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=20_000_000))]
    pub messages: u32,
    /// The same seed and count give the same mail
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

impl Spec {
    fn seconds(&self) -> i64 {
        i64::from(self.messages) * SECONDS_PER_MAIL
    }

    /// A day on which there is mail.
    pub fn day(&self, rng: &mut Rng) -> Date {
        TimeZone::UTC.to_datetime(after(END, -rng.i64(1..=self.seconds()))).date()
    }

    pub fn mails(&self) -> impl Iterator<Item = Mail> {
        let traffic = Traffic::new(self.seed, FIRST_PR, after(END, -self.seconds()));
        traffic.take(self.messages as usize)
    }
}

/// Endless new mail for an archive of traffic whose last pull request is `last_pr`.
pub fn continuation(last_pr: u32) -> impl Iterator<Item = Mail> {
    Traffic::new(last_pr.into(), last_pr + 1, END)
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    spec: Spec,
    /// Write a new Maildir here instead
    #[arg(long, value_name = "DIR")]
    maildir: Option<PathBuf>,
}

pub fn run(Args { spec, maildir }: &Args) -> Result<()> {
    if let Some(path) = maildir {
        let mut maildir = Maildir::create(path)?;
        return spec.mails().try_for_each(|mail| {
            let mut mbox = String::new();
            mail.append_to(&mut mbox);
            maildir.deliver(mbox.as_bytes())
        });
    }
    match write_mbox(spec.mails(), io::stdout().lock()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes `mails` as mboxrd, and returns their size in bytes.
pub fn write_mbox(mails: impl Iterator<Item = Mail>, mut out: impl Write) -> io::Result<u64> {
    let (mut mails, mut batch, mut bytes) = (mails.peekable(), String::new(), 0);
    while let Some(mail) = mails.next() {
        mail.append_to(&mut batch);
        if batch.len() >= 1 << 16 || mails.peek().is_none() {
            out.write_all(batch.as_bytes())?;
            bytes += batch.len() as u64;
            batch.clear();
        }
    }
    out.flush()?;
    Ok(bytes)
}

/// Endless mail. Only the changes under way are in memory, and each ends within months.
struct Traffic {
    generator: ChangeGenerator,
    /// When the next change begins.
    now: Timestamp,
    /// Mail that is written but not yet due, by time and then by order of writing.
    pending: BTreeMap<(Timestamp, u64), Pending>,
    written: u64,
    /// The latest sha of each branch that has been pushed to.
    heads: BTreeMap<String, String>,
}

impl Traffic {
    fn new(seed: u64, first_pr: u32, now: Timestamp) -> Self {
        Self {
            generator: ChangeGenerator::new(seed, first_pr),
            now,
            pending: BTreeMap::new(),
            written: 0,
            heads: BTreeMap::new(),
        }
    }

    fn push_mail(&mut self, Push { time, by, branch, commits }: Push) -> Mail {
        let (reference, new) = (format!("refs/heads/{branch}"), &commits[commits.len() - 1].sha);
        let old =
            self.heads.insert(branch, new.clone()).unwrap_or_else(|| templates::sha([&**new]));
        templates::push(time, &by, &reference, (Some(&old), new), &commits)
    }
}

impl Iterator for Traffic {
    type Item = Mail;

    fn next(&mut self) -> Option<Mail> {
        loop {
            if let Some(first) = self.pending.first_entry()
                && first.key().0 <= self.now
            {
                return Some(match first.remove() {
                    Pending::Mail(mail) => mail,
                    Pending::Push(push) => self.push_mail(push),
                });
            }
            for pending in self.generator.next_change(self.now) {
                self.now = after(self.now, SECONDS_PER_MAIL);
                self.written += 1;
                let (Pending::Mail(Mail { time, .. }) | Pending::Push(Push { time, .. })) = pending;
                self.pending.insert((time, self.written), pending);
            }
        }
    }
}
