//! One run of `send`: make the digests that are due, then deliver the outbox.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;

use super::compose::Composer;
use super::outbox::{ErasedDigest, Owner};
use super::report::Report;
use super::sender::{Destination, Sender};
use super::smtp::Server;
use super::{Checkpoint, Subscribers, Subscription};
use crate::archive::Archive;
use crate::digest::{Editor, Request, Window};
use crate::settings::Settings;

/// How many digests are made in parallel and queued in one transaction.
const BATCH: usize = 64;

pub struct Mailer {
    folder: PathBuf,
    pub composer: Composer,
    sender: Sender,
}

impl Mailer {
    /// Checks the settings. `local_site` is for links in mail that stays on this machine.
    pub fn new(folder: &Path, settings: &Settings, local_site: Option<&str>) -> Result<Self> {
        let composer = Composer::new(settings, local_site)?;
        let destination = match &settings.smtp_url {
            Some(url) => Destination::Server(Server::new(url, composer.from.email.clone())?.into()),
            None => Destination::Maildir(folder.join("outbox")),
        };
        Ok(Self { folder: folder.to_owned(), composer, sender: Sender::new(destination) })
    }

    /// Pauses a subscription. Its news until now is first made into a digest, which stays in the
    /// outbox until the subscription resumes.
    pub fn pause(
        &self,
        subscribers: &Subscribers,
        archive: &Archive,
        id: i64,
        now: Timestamp,
    ) -> Result<()> {
        subscribers.transaction(|| {
            if let Some(subscription) = subscribers.by_id(id)?.filter(Subscription::is_active) {
                // The view is opened inside the transaction, so that no run can have moved the
                // checkpoint past it.
                let view = archive.view()?;
                let to = Checkpoint::present(&view, now.max(subscription.checkpoint.time));
                let editor = Editor::new(&view, self.composer.site.as_deref());
                let digest = self.compose_digest(&editor, &subscription, to)?;
                advance_and_queue(subscribers, &subscription, to, digest)?;
            }
            subscribers.pause(id)
        })
    }

    pub fn send(&self, archive: &Archive, now: Timestamp) -> Result<Report> {
        self.run(now, |subscribers, report| {
            report.problems.extend(subscribers.delete_expired(now)?);
            // Mail that is ready goes out even if no more can be made.
            let made = self.make_digests(subscribers, archive, now, report);
            self.sender.deliver(subscribers, now, report)?;
            made?;
            if report.sent == 0 {
                return Ok(());
            }
            // A subscription gets no new digest while an old one is queued, and that may have just
            // been sent.
            self.make_digests(subscribers, archive, now, report)?;
            self.sender.deliver(subscribers, now, report)
        })
    }

    /// Like [`Self::send`], but leaves all mail in the outbox.
    pub fn queue(&self, archive: &Archive, now: Timestamp) -> Result<Report> {
        self.run(now, |subscribers, report| self.make_digests(subscribers, archive, now, report))
    }

    /// Finishes the deliveries in progress and starts no more. Exiting sooner could repeat a mail.
    pub fn close(&self) {
        self.sender.stop();
    }

    /// Runs `work` under the send lock, and records its error for `status`.
    fn run(
        &self,
        now: Timestamp,
        work: impl FnOnce(&Subscribers, &mut Report) -> Result<()>,
    ) -> Result<Report> {
        let mut report = Report::default();
        if let Destination::Maildir(maildir) = &self.sender.destination {
            report.maildir = Some(maildir.clone());
        }
        let Some(subscribers) = Subscribers::open_existing(&self.folder)? else {
            return Ok(report);
        };
        let worked =
            subscribers.lock_for_sending().and_then(|_lock| work(&subscribers, &mut report));
        // A failure to record the error is dropped, since the original error says more.
        worked.inspect_err(|error| _ = subscribers.record_error(&format!("{error:#}"), now))?;
        report.waiting = subscribers.outbox_status(now)?.waiting;
        Ok(report)
    }

    fn make_digests(
        &self,
        subscribers: &Subscribers,
        archive: &Archive,
        now: Timestamp,
        report: &mut Report,
    ) -> Result<()> {
        let warn = |report: &mut Report, problem: String| {
            subscribers.record_error(&problem, now)?;
            if !report.problems.contains(&problem) {
                report.problems.push(problem);
            }
            anyhow::Ok(())
        };
        let mut due = Vec::new();
        for subscription in subscribers.all_with_errors()? {
            match subscription {
                Ok(subscription) => due.push(subscription),
                Err(error) => warn(report, format!("{error:#}"))?,
            }
        }
        due.retain(|it| !it.has_queued_digest && it.next_due().is_some_and(|time| time <= now));
        let erased = subscribers.erased_digests()?;
        if due.is_empty() && erased.is_empty() {
            return Ok(());
        }
        let view = archive.view()?;
        let editor = Editor::new(&view, self.composer.site.as_deref());
        let to = Checkpoint::present(&view, now);
        for ErasedDigest { mail, subscription, to } in erased {
            subscribers.replace_message(mail, self.compose_digest(&editor, &subscription, to)?)?;
        }
        for batch in due.chunks(BATCH) {
            let compose = |subscription| self.compose_digest(&editor, subscription, to);
            let messages: Vec<_> = batch.par_iter().map(compose).collect();
            subscribers.transaction(|| {
                for (subscription, message) in batch.iter().zip(messages) {
                    let id = subscription.id;
                    match message {
                        Ok(message) => {
                            let is_queued =
                                advance_and_queue(subscribers, subscription, to, message)?;
                            report.queued += usize::from(is_queued);
                        }
                        Err(error) => warn(report, format!("subscription {id}: {error:#}"))?,
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Composes the digest from a subscription's checkpoint up to `to`. None if it would be empty.
    fn compose_digest(
        &self,
        editor: &Editor,
        subscription: &Subscription,
        to: Checkpoint,
    ) -> Result<Option<Vec<u8>>> {
        let Subscription { plan, checkpoint, .. } = subscription;
        let through = to.cursor.unwrap_or_default();
        let zone = plan.schedule.zone.clone();
        let is_foreign = checkpoint.is_foreign_to(editor.view);
        let after = checkpoint.cursor.filter(|_| !is_foreign);
        let window = Window::arrivals(checkpoint.time..to.time, after, through, zone.clone())
            .with_late_mail(editor.view, subscription.started)?;
        let query = plan.parse(to.time)?;
        let request = Request { query: &query, typed: &plan.query, window: &window, all: false };
        let mut digest = editor.digest(&request)?;
        if is_foreign {
            let warning = "The archive was restored or replaced, so this digest goes by date, and \
                may lack older mail that came late.";
            digest.warnings.push(warning.to_owned());
        }
        if let Some(start) = subscription.missed {
            let missed =
                Window::arrivals(start..checkpoint.time, None, after.unwrap_or(through), zone);
            let mut warning = format!("Your mail server refused the digest of {}.", missed.title());
            if let Some(site) = &self.composer.site {
                warning += &format!(" It is at {site}{}", missed.route(&plan.query, true));
            }
            digest.warnings.push(warning);
        }
        let digest = Some(digest).filter(|digest| !digest.is_empty());
        digest.map(|digest| self.composer.digest(subscription, digest, to.time)).transpose()
    }
}

/// Moves a subscription's checkpoint and queues its digest. Returns whether one was queued.
fn advance_and_queue(
    subscribers: &Subscribers,
    subscription: &Subscription,
    to: Checkpoint,
    digest: Option<Vec<u8>>,
) -> Result<bool> {
    let has_moved = subscribers.advance(subscription, to)?;
    let Some(digest) = digest.filter(|_| has_moved) else { return Ok(false) };
    let owner = Owner::Digest(subscription, to.cursor.unwrap_or_default());
    subscribers.enqueue(owner, &subscription.recipient, &digest, to.time)?;
    Ok(true)
}
