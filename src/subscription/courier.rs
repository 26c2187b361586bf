//! Empties the outbox, and decides what becomes of each mail that is not taken.
//!
//! Mail goes one at a time over one connection. A server may rightly take minutes over a mail,
//! though, so when none has come back for a moment, the next sets out beside it.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::blame;
use super::outbox::{Outgoing, Undelivered};
use super::report::Report;
use super::smtp::{Server, Session};
use super::{Subscribers, maildir};

/// How long the mails under way may keep the next one waiting.
const STALL: Duration = Duration::from_secs(2);
const MOST_UNDER_WAY: usize = 8;

pub enum Destination {
    Server(Box<Server>),
    Maildir(PathBuf),
}

pub struct Courier {
    pub destination: Destination,
    is_dismissed: AtomicBool,
    /// Held while any mail is under way.
    at_work: Mutex<()>,
}

impl Courier {
    pub fn new(destination: Destination) -> Self {
        Self { destination, is_dismissed: AtomicBool::new(false), at_work: Mutex::default() }
    }

    /// Lets no more mail set out, and waits until that under way is accounted for.
    pub fn dismiss(&self) {
        self.is_dismissed.store(true, Ordering::SeqCst);
        drop(self.at_work.lock());
    }

    /// Tries each mail that is due at `start`, or comes due while another is under way.
    pub fn deliver(
        &self,
        outbox: &Subscribers,
        start: Timestamp,
        report: &mut Report,
    ) -> Result<()> {
        let started = Instant::now();
        let _at_work = self.at_work.lock();
        outbox.clear_delivered()?;
        let (come_back, returns) = mpsc::channel();
        let (mut under_way, mut idle) = (Vec::new(), None);
        thread::scope(|scope| {
            loop {
                let whole_seconds = Duration::from_secs(started.elapsed().as_secs());
                let now = start.checked_add(whole_seconds).unwrap_or(start);
                // A session with nothing to carry ends here, and frees its place at the server.
                match (self.next(outbox, now, &under_way)?, idle.take()) {
                    (Some(mail), session) => {
                        outbox.hand_over(&mail)?;
                        under_way.push(mail.id);
                        let come_back = come_back.clone();
                        let mut session = session.unwrap_or_default();
                        let trip = move || (self.carry(&mail, &mut session), mail, session);
                        scope.spawn(move || {
                            _ = come_back.send(panic::catch_unwind(AssertUnwindSafe(trip)));
                        });
                    }
                    (None, _) if under_way.is_empty() => return Ok(()),
                    (None, _) => {}
                }
                let Ok(trip) = returns.recv_timeout(STALL) else { continue };
                let (result, mail, session) = trip.unwrap_or_else(|p| panic::resume_unwind(p));
                under_way.retain(|&id| id != mail.id);
                idle = Some(session);
                match result {
                    Ok(()) => {
                        outbox.dequeue(&mail)?;
                        report.sent += 1;
                    }
                    Err(why) => {
                        report
                            .problems
                            .push(outbox.atomically(|| settle(outbox, &mail, why, now))?);
                    }
                }
            }
        })
    }

    fn next(&self, outbox: &Subscribers, now: Timestamp, busy: &[i64]) -> Result<Option<Outgoing>> {
        let may_go = busy.len() < MOST_UNDER_WAY && !self.is_dismissed.load(Ordering::SeqCst);
        if may_go { outbox.next_outgoing(now, busy) } else { Ok(None) }
    }

    fn carry(&self, mail: &Outgoing, session: &mut Session) -> Result<(), Undelivered> {
        match &self.destination {
            Destination::Server(server) => server.deliver(mail, session),
            Destination::Maildir(folder) => maildir::deliver(folder, mail)
                .map_err(|error| Undelivered::Outage(format!("the Maildir: {error}"))),
        }
    }
}

/// Returns what to tell the operator.
fn settle(
    outbox: &Subscribers,
    mail: &Outgoing,
    why: Undelivered,
    now: Timestamp,
) -> Result<String> {
    let to = &mail.recipient;
    let problem = match why {
        Undelivered::Outage(error) => {
            outbox.defer(mail, &error, now)?;
            outbox.defer_all(&error, now)?;
            format!("no mail can be sent, and all will be tried again: {error}")
        }
        Undelivered::Unwanted(reply)
            if mail.refused.is_some_and(|first| {
                now.duration_since(first).as_hours() >= 24 * blame::days_to_persist(&reply)
            }) =>
        {
            if outbox.give_up(mail)? {
                outbox.suspend(to, &reply)?;
                format!("{to} is suspended, since two digests in a row were given up: {reply}")
            } else {
                format!("a mail to {to} was refused for days, and is given up: {reply}")
            }
        }
        Undelivered::Unwanted(reply) => {
            outbox.defer(mail, &reply, now)?;
            outbox.note_refusal(mail, now)?;
            format!("a mail to {to} will be tried again: {reply}")
        }
        Undelivered::Refused(reply) => {
            outbox.defer(mail, &reply, now)?;
            format!("a mail to {to} will be tried again: {reply}")
        }
        Undelivered::Gone(reply) => {
            outbox.suspend(to, &reply)?;
            format!("{to} is suspended: {reply}")
        }
    };
    outbox.note_error(&problem, now)?;
    Ok(problem)
}
