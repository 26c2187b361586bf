//! Delivers the mail in the outbox, and decides whether to retry each mail that fails.
//!
//! Mail normally goes one at a time over one connection. A server may take minutes to accept a
//! mail, though, so when no delivery has finished for [`STALL`], the next starts on another
//! connection.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::outbox::{QueuedMail, Undelivered};
use super::report::Report;
use super::smtp::{Server, Session};
use super::{Subscribers, bounce, maildir};

/// How long the deliveries in progress may keep the next one waiting.
const STALL: Duration = Duration::from_secs(2);
const MAX_CONNECTIONS: usize = 8;

pub enum Destination {
    Server(Box<Server>),
    Maildir(PathBuf),
}

pub struct Sender {
    pub destination: Destination,
    is_stopped: AtomicBool,
    /// Locked while any delivery is in progress.
    busy: Mutex<()>,
}

impl Sender {
    pub fn new(destination: Destination) -> Self {
        Self { destination, is_stopped: AtomicBool::new(false), busy: Mutex::default() }
    }

    /// Starts no more deliveries, and waits until the results of those in progress are stored.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        drop(self.busy.lock());
    }

    /// Tries each mail that is due at `start`, or comes due while another is in progress.
    pub fn deliver(
        &self,
        outbox: &Subscribers,
        start: Timestamp,
        report: &mut Report,
    ) -> Result<()> {
        let started = Instant::now();
        let _busy = self.busy.lock();
        outbox.clear_delivered()?;
        let (send_result, results) = mpsc::channel();
        let (mut in_progress, mut idle) = (Vec::new(), None);
        thread::scope(|scope| {
            loop {
                let whole_seconds = Duration::from_secs(started.elapsed().as_secs());
                let now = start.checked_add(whole_seconds).unwrap_or(start);
                let is_stopped = self.is_stopped.load(Ordering::SeqCst);
                let may_start = !is_stopped && in_progress.len() < MAX_CONNECTIONS;
                let next = if may_start { outbox.next_queued(now, &in_progress)? } else { None };
                // If no mail is due, the idle connection is closed here to free the server.
                if let (Some(mail), session) = (next, idle.take()) {
                    outbox.record_attempt(&mail)?;
                    in_progress.push(mail.id);
                    let send_result = send_result.clone();
                    let mut session = session.unwrap_or_default();
                    let delivery = move || (self.deliver_one(&mail, &mut session), mail, session);
                    scope.spawn(move || {
                        _ = send_result.send(panic::catch_unwind(AssertUnwindSafe(delivery)));
                    });
                } else if in_progress.is_empty() {
                    return Ok(());
                }
                let Ok(delivery) = results.recv_timeout(STALL) else { continue };
                let (result, mail, session) = delivery.unwrap_or_else(|p| panic::resume_unwind(p));
                in_progress.retain(|&id| id != mail.id);
                idle = Some(session);
                if let Err(why) = result {
                    let problem = outbox.transaction(|| handle_failure(outbox, &mail, why, now))?;
                    report.problems.push(problem);
                } else {
                    outbox.dequeue(&mail)?;
                    report.sent += 1;
                }
            }
        })
    }

    fn deliver_one(&self, mail: &QueuedMail, session: &mut Session) -> Result<(), Undelivered> {
        match &self.destination {
            Destination::Server(server) => server.deliver(mail, session),
            Destination::Maildir(folder) => maildir::deliver(folder, mail)
                .map_err(|error| Undelivered::Outage(format!("the Maildir: {error}"))),
        }
    }
}

/// Schedules a retry, gives the mail up or suspends its address. Returns the warning to log.
fn handle_failure(
    outbox: &Subscribers,
    mail: &QueuedMail,
    why: Undelivered,
    now: Timestamp,
) -> Result<String> {
    let to = &mail.recipient;
    let is_out_of_time = |reply: &str| {
        let hours = 24 * bounce::days_to_retry(reply);
        mail.refused.is_some_and(|first| now.duration_since(first).as_hours() >= hours)
    };
    let problem = match why {
        Undelivered::Outage(error) => {
            outbox.defer(mail, &error, now)?;
            outbox.defer_all(&error, now)?;
            format!("no mail can be sent, and all will be tried again: {error}")
        }
        Undelivered::Rejected(reply) if is_out_of_time(&reply) => {
            if outbox.give_up(mail)? {
                outbox.suspend(to, &reply)?;
                format!("{to} is suspended, since two digests in a row were given up: {reply}")
            } else {
                format!("a mail to {to} was refused for days, and is given up: {reply}")
            }
        }
        Undelivered::Rejected(reply) => {
            outbox.defer(mail, &reply, now)?;
            outbox.record_rejection(mail, now)?;
            format!("a mail to {to} will be tried again: {reply}")
        }
        Undelivered::Deferred(reply) => {
            outbox.defer(mail, &reply, now)?;
            format!("a mail to {to} will be tried again: {reply}")
        }
        Undelivered::UnknownAddress(reply) => {
            outbox.suspend(to, &reply)?;
            format!("{to} is suspended: {reply}")
        }
    };
    outbox.record_error(&problem, now)?;
    Ok(problem)
}
