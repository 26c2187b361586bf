//! Invents one change at a time, and writes all the mail that it will ever cause.

use std::slice;

use fastrand::Rng;
use jiff::Timestamp;

use super::FIRST_PR;
use super::text::{Writer, heavy_tailed};
use super::vocabulary::Vocabulary;
use crate::templates::{
    Commit, FileDiff, MAIN, Mail, Outcome, Person, Platform, PullRequest, Verdict, after,
};

const HOUR: f64 = 3_600.0;
const TWO_WEEKS: usize = 14 * 24 * 3_600;
const RELEASE: &str = "release/22.x";

/// A mail that is written, and waits for its time to be sent.
pub enum Pending {
    Mail(Mail),
    /// A push's mail names the branch's previous head, which is known only when the push is due.
    Push(Push),
}

pub struct Push {
    pub time: Timestamp,
    pub by: Person,
    pub branch: String,
    pub commits: Vec<Commit>,
}

pub struct ChangeGenerator {
    vocabulary: Vocabulary,
    rng: Rng,
    next_pr: u32,
}

impl ChangeGenerator {
    pub fn new(seed: u64, next_pr: u32) -> Self {
        Self { vocabulary: Vocabulary::new(), rng: Rng::with_seed(seed), next_pr }
    }

    /// The mail of one change that begins at `now`, in no particular order.
    pub fn next_change(&mut self, now: Timestamp) -> Vec<Pending> {
        let Self { vocabulary, rng, next_pr } = self;
        let mut change = ChangeMail {
            vocabulary,
            author: vocabulary.person(rng),
            writer: Writer::new(vocabulary, rng.fork()),
            pace: heavy_tailed(rng, 2.0 * HOUR, 1.6, TWO_WEEKS) as f64,
            rng: rng.fork(),
            now,
            mails: Vec::new(),
            pushes: Vec::new(),
        };
        match rng.u8(..100) {
            0 => change.thread(),
            1..=5 => change.personal_push(),
            6..=22 => change.direct_commit(),
            _ => {
                change.pull_request(*next_pr);
                *next_pr += 1;
            }
        }
        let mails = change.mails.into_iter().map(Pending::Mail);
        mails.chain(change.pushes.into_iter().map(Pending::Push)).collect()
    }
}

/// Collects the mail of one change while its events are invented.
struct ChangeMail<'a> {
    vocabulary: &'a Vocabulary,
    author: &'a Person,
    writer: Writer<'a>,
    /// The usual seconds between events. Some changes take minutes, and some take weeks.
    pace: f64,
    rng: Rng,
    now: Timestamp,
    mails: Vec<Mail>,
    pushes: Vec<Push>,
}

impl ChangeMail<'_> {
    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    /// Moves on to the next event, and returns its time.
    fn later(&mut self) -> Timestamp {
        let wait = heavy_tailed(&mut self.rng, self.pace, 1.0, TWO_WEEKS);
        self.now = after(self.now, 60 + wait as i64);
        self.now
    }

    fn commit(&mut self) -> Commit {
        let (title, text, files) =
            (self.writer.title(), self.writer.prose(3.0), self.writer.files());
        Commit::new(self.now, self.author, &title, &text, &files)
    }

    fn thread(&mut self) {
        let (subject, text) = (format!("[RFC] {}", self.writer.title()), self.writer.prose(12.0));
        let mut last = Mail::letter(self.now, self.author, &subject, &text);
        while self.chance(70) {
            let by = self.vocabulary.person(&mut self.rng);
            let reply = last.reply(self.later(), by, &self.writer.prose(5.0));
            self.mails.push(std::mem::replace(&mut last, reply));
        }
        self.mails.push(last);
    }

    fn personal_push(&mut self) {
        let commits: Vec<_> = (0..self.rng.u8(1..6)).map(|_| self.commit()).collect();
        let branch =
            format!("users/{}/{}", self.author.login, self.vocabulary.topic(&mut self.rng));
        self.push(&branch, &commits);
    }

    fn direct_commit(&mut self) {
        let commit = self.commit();
        self.land(&commit, MAIN);
        self.maybe_backport_or_revert(&commit);
    }

    fn pull_request(&mut self, number: u32) {
        let commit = self.commit();
        let stacked = self.chance(6) && number > FIRST_PR;
        let mut pr = PullRequest {
            number,
            author: self.author.clone(),
            title: commit.title.clone(),
            description: commit.text.clone(),
            base: if stacked { format!("users/{}/stack", self.author.login) } else { MAIN.into() },
            commits: vec![commit],
        };
        self.mails.push(pr.created(self.now));
        self.mails.extend(pr.summary(after(self.now, 30)));
        if stacked {
            self.mails.push(pr.stack(after(self.now, 20), &[number, number - 1]));
        }
        self.bot_comments(&pr);

        let reviewer = self.vocabulary.person(&mut self.rng);
        // Most changes need a round of review or none, and a few need dozens.
        for _ in 1..heavy_tailed(&mut self.rng, 1.25, 0.95, 40) {
            self.review(&pr, reviewer);
            if self.chance(85) {
                self.update(&mut pr);
            }
        }
        match self.rng.u8(..100) {
            0..=7 => {} // It stays open.
            8..=14 => {
                let mail = pr.action(self.later(), self.author, "closed");
                self.mails.push(mail);
            }
            _ => self.merge(pr, reviewer),
        }
    }

    fn bot_comments(&mut self, pr: &PullRequest) {
        if self.chance(4) {
            self.mails.push(pr.greeting(after(self.now, 15)));
        }
        if self.chance(8) {
            self.mails.push(pr.misformatted(after(self.now, 180), &pr.commits[0].files[..1]));
        }
        for platform in [Platform::Linux, Platform::Windows] {
            let time = after(self.now, self.rng.i64(900..4_000));
            let mail = match self.rng.u8(..100) {
                0..=9 => pr.premerge(time, platform, &Outcome::Passed),
                10..=21 => {
                    let count = heavy_tailed(&mut self.rng, 1.5, 1.0, 40);
                    let mut tests: Vec<_> =
                        (0..count).map(|_| self.vocabulary.failure(&mut self.rng)).collect();
                    tests.sort_by_key(|test| (&test.suite, &test.path));
                    tests.dedup_by_key(|test| &test.path);
                    pr.premerge(time, platform, &Outcome::TestsFailed(&tests))
                }
                22..=24 => {
                    let path = &pr.commits[0].files[0].path;
                    let log = format!(
                        "{path}:{}:13: error: unused function '{}' [-Werror,-Wunused-function]",
                        self.rng.u16(1..3_000),
                        self.writer.function(),
                    );
                    let target = format!("{path}.o");
                    pr.premerge(
                        time,
                        platform,
                        &Outcome::BuildFailed { target: &target, log: &log },
                    )
                }
                _ => continue,
            };
            self.mails.push(mail);
        }
    }

    fn review(&mut self, pr: &PullRequest, reviewer: &Person) {
        let (time, text) = (self.later(), self.writer.prose(2.0));
        self.mails.push(match self.rng.u8(..8) {
            0 => pr.review(time, reviewer, Verdict::ChangesRequested, &text),
            1 | 2 => pr.review(time, reviewer, Verdict::Commented, &text),
            _ => pr.comment(time, reviewer, &text),
        });
        let files = &pr.commits[0].files;
        while self.chance(45) {
            let file = &files[self.rng.usize(..files.len())];
            let Some(hunk) = file.quote(self.writer.function()).or_else(|| file.quote("")) else {
                continue;
            };
            let comment = pr.inline(self.later(), reviewer, hunk, &self.writer.prose(1.5));
            self.mails.push(comment);
            if self.chance(40) {
                let reply = pr.inline(self.later(), self.author, hunk, &self.writer.prose(1.0));
                self.mails.push(reply);
            }
        }
    }

    /// Rewrites some of the files, and mails them all again.
    fn update(&mut self, pr: &mut PullRequest) {
        let mut files = pr.commits[0].files.clone();
        for _ in 0..files.len().div_ceil(4) {
            let index = self.rng.usize(..files.len());
            files[index] = self.writer.file(&files[index].path);
        }
        pr.commits =
            vec![Commit::new(self.later(), self.author, &pr.title, &pr.description, &files)];
        self.mails.push(pr.updated(self.now));
    }

    fn merge(&mut self, mut pr: PullRequest, reviewer: &Person) {
        pr.base = MAIN.into();
        let approval = pr.review(self.later(), reviewer, Verdict::Approved, "LGTM");
        let commit = pr.squash(self.later());
        self.mails.extend([approval, pr.action(self.now, self.author, "closed")]);
        self.land(&commit, MAIN);
        if self.chance(10) {
            let builder = format!("{}-x86_64-linux", self.vocabulary.area(&mut self.rng).name);
            let test = self.vocabulary.failure(&mut self.rng);
            self.mails.push(pr.buildbot(after(self.now, 2_400), &builder.to_lowercase(), test));
        }
        self.maybe_backport_or_revert(&commit);
    }

    fn maybe_backport_or_revert(&mut self, commit: &Commit) {
        if self.chance(2) {
            let backport = commit.cherry_pick(self.later());
            self.land(&backport, RELEASE);
        } else if self.chance(4) {
            let revert = self.revert(commit, &format!("Revert \"{}\"", commit.title));
            if self.chance(60) {
                self.revert(&revert, &format!("Reapply \"{}\"", commit.title));
            }
        }
    }

    fn revert(&mut self, commit: &Commit, title: &str) -> Commit {
        let text = format!("This reverts commit {}.\n\n{}", commit.sha, self.writer.prose(1.0));
        let files: Vec<_> = commit.files.iter().map(FileDiff::inverse).collect();
        let reverting = Commit::new(self.later(), self.author, title, &text, &files);
        self.land(&reverting, MAIN);
        reverting
    }

    fn land(&mut self, commit: &Commit, branch: &str) {
        self.push(branch, slice::from_ref(commit));
        self.mails.extend(commit.mail(branch, self.author));
    }

    fn push(&mut self, branch: &str, commits: &[Commit]) {
        let (branch, commits) = (branch.to_owned(), commits.to_vec());
        self.pushes.push(Push { time: self.now, by: self.author.clone(), branch, commits });
    }
}
