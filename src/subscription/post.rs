//! A round of the post: make the digests that are due, and deliver what waits.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;

use super::courier::{Courier, Destination};
use super::letter::Letterhead;
use super::outbox::{Erased, Reason};
use super::report::Report;
use super::{Application, Mark, Plan, Recipient, Subscribers, Subscription, Token, smtp};
use crate::archive::Archive;
use crate::digest::{Editor, Request, Window};
use crate::settings::Settings;

/// The digests that are made at once and queued in one transaction.
const BATCH: usize = 64;

pub struct Post {
    folder: PathBuf,
    letterhead: Letterhead,
    courier: Courier,
}

impl Post {
    /// Checks the settings. `local_site` is for links in mail that stays on this machine.
    pub fn new(folder: &Path, settings: &Settings, local_site: Option<&str>) -> Result<Self> {
        let letterhead = Letterhead::new(settings, local_site)?;
        let destination = match &settings.smtp_url {
            Some(url) => {
                Destination::Server(smtp::Server::new(url, letterhead.from.email.clone())?.into())
            }
            None => Destination::Maildir(folder.join("outbox")),
        };
        Ok(Self { folder: folder.to_owned(), letterhead, courier: Courier::new(destination) })
    }

    /// Queues a mail that asks `recipient` to confirm. The next round delivers it.
    pub fn apply(
        &self,
        recipient: &Recipient,
        plan: &Plan,
        client: IpAddr,
        now: Timestamp,
    ) -> Result<Application> {
        Subscribers::open(&self.folder)?.apply(&self.letterhead, recipient, plan, client, now)
    }

    /// Starts the subscription that `token` asks for, if any, and queues a mail with the link that
    /// manages it.
    pub fn confirm(&self, subscribers: &Subscribers, token: &Token, start: Mark) -> Result<()> {
        subscribers.confirm(&self.letterhead, token, start)
    }

    /// What the subscription is owed until now is made into a digest, which waits until it resumes.
    pub fn pause(
        &self,
        subscribers: &Subscribers,
        archive: &Archive,
        id: i64,
        now: Timestamp,
    ) -> Result<()> {
        subscribers.atomically(|| {
            if let Some(one) = subscribers.numbered(id)?.filter(Subscription::is_active) {
                // Taken only now, so that no round can have served it from a later one.
                let view = archive.view()?;
                let to = Mark::present(&view, now.max(one.mark.time));
                let editor = Editor::new(&view, self.letterhead.site.as_deref());
                serve(subscribers, &one, to, self.write(&editor, &one, to)?)?;
            }
            subscribers.pause(id)
        })
    }

    pub fn send(&self, archive: &Archive, now: Timestamp) -> Result<Report> {
        self.round(now, |subscribers, report| {
            report.problems.extend(subscribers.forget_expired(now)?);
            // Mail that is ready goes out even if no more can be made.
            let made = self.make_digests(subscribers, archive, now, report);
            self.courier.deliver(subscribers, now, report)?;
            made?;
            if report.sent == 0 {
                return Ok(());
            }
            // A subscription gets no new digest while an old one waits, which may have gone now.
            self.make_digests(subscribers, archive, now, report)?;
            self.courier.deliver(subscribers, now, report)
        })
    }

    /// Like [`Self::send`], but leaves all mail in the outbox.
    pub fn queue(&self, archive: &Archive, now: Timestamp) -> Result<Report> {
        self.round(now, |subscribers, report| self.make_digests(subscribers, archive, now, report))
    }

    /// Waits for the mail that is under way, and sends no more. To stop sooner may repeat a mail.
    pub fn close(&self) {
        self.courier.dismiss();
    }

    fn round(
        &self,
        now: Timestamp,
        work: impl FnOnce(&Subscribers, &mut Report) -> Result<()>,
    ) -> Result<Report> {
        let mut report = Report::default();
        if let Destination::Maildir(maildir) = &self.courier.destination {
            report.maildir = Some(maildir.clone());
        }
        if let Some(subscribers) = Subscribers::open_existing(&self.folder)? {
            let worked =
                subscribers.wait_for_turn().and_then(|_turn| work(&subscribers, &mut report));
            // If even this fails, the first error says more.
            worked.inspect_err(|error| _ = subscribers.note_error(&format!("{error:#}"), now))?;
            report.waiting = subscribers.backlog(now)?.waiting;
        }
        Ok(report)
    }

    fn make_digests(
        &self,
        subscribers: &Subscribers,
        archive: &Archive,
        now: Timestamp,
        report: &mut Report,
    ) -> Result<()> {
        let complain = |report: &mut Report, problem: String| {
            subscribers.note_error(&problem, now)?;
            if !report.problems.contains(&problem) {
                report.problems.push(problem);
            }
            anyhow::Ok(())
        };
        let mut due = Vec::new();
        for one in subscribers.each()? {
            match one {
                Ok(one) => due.push(one),
                Err(error) => complain(report, format!("{error:#}"))?,
            }
        }
        due.retain(|one| !one.is_held_up && one.next_due().is_some_and(|time| time <= now));
        let erased = subscribers.erased_digests()?;
        if due.is_empty() && erased.is_empty() {
            return Ok(());
        }
        let view = archive.view()?;
        let (editor, to) =
            (Editor::new(&view, self.letterhead.site.as_deref()), Mark::present(&view, now));
        for Erased { mail, subscription, to } in erased {
            subscribers.refill(mail, self.write(&editor, &subscription, to)?)?;
        }
        for batch in due.chunks(BATCH) {
            let messages: Vec<_> =
                batch.par_iter().map(|one| self.write(&editor, one, to)).collect();
            subscribers.atomically(|| {
                for (one, message) in batch.iter().zip(messages) {
                    match message {
                        Ok(message) => {
                            report.queued += usize::from(serve(subscribers, one, to, message)?);
                        }
                        Err(error) => {
                            complain(report, format!("subscription {}: {error:#}", one.id))?
                        }
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The digest that takes a subscription up to `to`. None if there is nothing to tell.
    fn write(&self, editor: &Editor, one: &Subscription, to: Mark) -> Result<Option<Vec<u8>>> {
        let (Subscription { plan, mark, .. }, through) = (one, to.cursor.unwrap_or_default());
        let (zone, is_foreign) = (plan.schedule.zone.clone(), mark.is_foreign_to(editor.view));
        let after = mark.cursor.filter(|_| !is_foreign);
        let window = Window::arrivals(mark.time..to.time, after, through, zone.clone())
            .with_late_mail(editor.view, one.started)?;
        let query = plan.parse(to.time)?;
        let request = Request { query: &query, typed: &plan.query, window: &window, all: false };
        let mut digest = editor.digest(&request)?;
        digest.warnings.extend(is_foreign.then(|| {
            "The archive was restored or replaced, so this digest goes by date, and may lack older \
             mail that came late."
                .to_owned()
        }));
        if let Some(start) = one.missed {
            let missed = Window::arrivals(start..mark.time, None, after.unwrap_or(through), zone);
            let site = self.letterhead.site.as_ref();
            let place =
                site.map(|site| format!(" It is at {site}{}", missed.route(&plan.query, true)));
            let (title, place) = (missed.title(), place.unwrap_or_default());
            digest.warnings.push(format!("Your mail server refused the digest of {title}.{place}"));
        }
        let digest = Some(digest).filter(|digest| !digest.is_empty());
        digest.map(|digest| self.letterhead.digest(one, digest, to.time)).transpose()
    }
}

/// Moves a subscription on, and queues the digest of what it passed. True if one was queued.
fn serve(
    subscribers: &Subscribers,
    one: &Subscription,
    to: Mark,
    digest: Option<Vec<u8>>,
) -> Result<bool> {
    let has_moved = subscribers.advance(one, to)?;
    let Some(digest) = digest.filter(|_| has_moved) else { return Ok(false) };
    let reason = Reason::Digest(one, to.cursor.unwrap_or_default());
    subscribers.enqueue(reason, &one.recipient, &digest, to.time)?;
    Ok(true)
}
