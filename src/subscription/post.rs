//! A round of the post: make the digests that are due, and deliver what waits.

use std::fmt;
use std::fs::File;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;

use super::database::create_private;
use super::letter::Letterhead;
use super::outbox::{Outgoing, Reason, Undelivered};
use super::{Application, Mark, Plan, Recipient, Subscribers, Subscription, maildir, smtp};
use crate::archive::Archive;
use crate::digest::{Editor, Request, Window};
use crate::settings::Settings;
use crate::text;

/// The digests that are made at once and queued in one transaction.
const BATCH: usize = 64;
/// A mail that is refused for this long is dropped, since it holds up its subscription.
const PERSISTENCE: SignedDuration = SignedDuration::from_hours(5 * 24);

pub struct Post {
    folder: PathBuf,
    letterhead: Letterhead,
    /// Without one, mail goes to the Maildir.
    server: Option<smtp::Server>,
}

/// What came of a round.
#[derive(Default)]
pub struct Report {
    pub queued: usize,
    pub sent: usize,
    /// What is left in the outbox.
    pub waiting: usize,
    /// What the operator should know of.
    pub problems: Vec<String>,
    maildir: Option<PathBuf>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (made, sent) = (text::counted(self.queued, "digest"), text::counted(self.sent, "mail"));
        write!(f, "{made} made, {sent} sent")?;
        if let Some(maildir) = self.maildir.as_ref().filter(|_| self.sent > 0) {
            write!(f, " to {}", maildir.display())?;
        }
        write!(f, ", {} waiting", text::grouped(self.waiting))
    }
}

impl Post {
    /// Checks the settings. `local_site` is for links in mail that stays on this machine.
    pub fn new(folder: &Path, settings: &Settings, local_site: &str) -> Result<Self> {
        Ok(Self {
            folder: folder.to_owned(),
            server: settings.smtp_url.as_deref().map(smtp::Server::parse).transpose()?,
            letterhead: Letterhead::new(settings, local_site)?,
        })
    }

    fn maildir(&self) -> PathBuf {
        self.folder.join("outbox")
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

    pub fn send(&self, archive: &Archive, now: Timestamp) -> Result<Report> {
        self.round(|subscribers, report| {
            subscribers.forget_expired(now)?;
            // A subscription gets no new digest while an old one waits.
            self.deliver(subscribers, now, report)?;
            self.make_digests(subscribers, archive, now, report)?;
            self.deliver(subscribers, now, report)
        })
    }

    /// Like [`Self::send`], but leaves all mail in the outbox.
    pub fn queue(&self, archive: &Archive, now: Timestamp) -> Result<Report> {
        self.round(|subscribers, report| self.make_digests(subscribers, archive, now, report))
    }

    fn round(&self, work: impl FnOnce(&Subscribers, &mut Report) -> Result<()>) -> Result<Report> {
        let maildir = self.server.is_none().then(|| self.maildir());
        let mut report = Report { maildir, ..Report::default() };
        if let Some(subscribers) = Subscribers::open_existing(&self.folder)? {
            let _turn = self.wait_for_turn()?;
            work(&subscribers, &mut report)?;
            report.waiting = subscribers.waiting()?;
        }
        Ok(report)
    }

    /// One process sends at a time. The system releases the lock if it dies.
    fn wait_for_turn(&self) -> Result<File> {
        let path = self.folder.join("send.lock");
        let locked = create_private(&path).and_then(|file| file.lock().map(|()| file));
        locked.with_context(|| format!("cannot lock {}", path.display()))
    }

    fn make_digests(
        &self,
        subscribers: &Subscribers,
        archive: &Archive,
        now: Timestamp,
        report: &mut Report,
    ) -> Result<()> {
        let mut due = subscribers.all()?;
        due.retain(|one| !one.is_waiting && one.next_due().is_some_and(|time| time <= now));
        if due.is_empty() {
            return Ok(());
        }
        let view = archive.view()?;
        let editor = Editor::new(&view, Some(&self.letterhead.site));
        let through = view.index.progress.cursor;
        for batch in due.chunks(BATCH) {
            let messages: Vec<_> =
                batch.par_iter().map(|one| self.write(&editor, one, through, now)).collect();
            subscribers.atomically(|| {
                for (one, message) in batch.iter().zip(messages) {
                    match message {
                        Err(error) => {
                            report.problems.push(format!("subscription {}: {error:#}", one.id));
                        }
                        Ok(message) => {
                            if subscribers.advance(one, Mark::present(&view, now))?
                                && let Some(message) = message
                            {
                                let reason = Reason::Subscription(one.id);
                                subscribers.enqueue(reason, &one.recipient, &message, now)?;
                                report.queued += 1;
                            }
                        }
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// None if there is nothing to tell.
    fn write(
        &self,
        editor: &Editor,
        subscription: &Subscription,
        through: u64,
        now: Timestamp,
    ) -> Result<Option<Vec<u8>>> {
        let Subscription { plan, mark, .. } = subscription;
        // A cursor past the end is from another archive, or from before a restore.
        let after = mark.cursor.filter(|&cursor| cursor <= through);
        let window = Window::arrivals(mark.time..now, after, through, plan.schedule.zone.clone());
        let query = plan.parse(now)?;
        let request = Request { query: &query, typed: &plan.query, window: &window, all: false };
        let digest = Some(editor.digest(&request)?).filter(|digest| !digest.is_empty());
        digest.map(|digest| self.letterhead.digest(subscription, digest, now)).transpose()
    }

    fn deliver(
        &self,
        subscribers: &Subscribers,
        now: Timestamp,
        report: &mut Report,
    ) -> Result<()> {
        let sender = &self.letterhead.from.email;
        let mut session = self.server.as_ref().map(|server| server.session(sender));
        while let Some(mail) = subscribers.next_outgoing(now)? {
            let delivery = match &mut session {
                Some(session) => session.deliver(&mail),
                None => maildir::deliver(&self.maildir(), &mail)
                    .map_err(|error| Undelivered::Outage(format!("the Maildir: {error}"))),
            };
            match delivery {
                Ok(()) => {
                    subscribers.dequeue(&mail)?;
                    report.sent += 1;
                }
                Err(why) => report.problems.push(settle(subscribers, &mail, why, now)?),
            }
        }
        Ok(())
    }
}

/// Decides what becomes of a mail that was not delivered, and says so.
fn settle(
    subscribers: &Subscribers,
    mail: &Outgoing,
    why: Undelivered,
    now: Timestamp,
) -> Result<String> {
    let to = &mail.recipient;
    Ok(match why {
        Undelivered::Outage(error) => {
            subscribers.defer(None, &error, now)?;
            format!("no mail can be sent, and all will be tried again: {error}")
        }
        Undelivered::Refused(reply) if now.duration_since(mail.queued) < PERSISTENCE => {
            subscribers.defer(Some(mail), &reply, now)?;
            format!("a mail to {to} will be tried again: {reply}")
        }
        Undelivered::Refused(reply) => {
            subscribers.dequeue(mail)?;
            format!("a mail to {to} was refused for days, and is dropped: {reply}")
        }
        Undelivered::Rejected(reply) => {
            subscribers.suspend(to, &reply)?;
            format!("{to} is suspended: {reply}")
        }
    })
}
