//! The background thread that makes and delivers digests while `serve` runs. It runs once a minute,
//! and at once when a page has queued a mail.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::Duration;

use jiff::Timestamp;

use crate::archive::catch_damage;
use crate::subscription::Mailer;
use crate::text;
use crate::web::App;

const INTERVAL: Duration = Duration::from_secs(60);

/// A handle to the thread, which ends when the last clone is dropped.
#[derive(Clone)]
pub struct MailThread {
    pub(in crate::web) mailer: Arc<Mailer>,
    wake_up: SyncSender<()>,
}

impl MailThread {
    /// Fails if the mail settings are faulty.
    pub fn start(app: &Arc<App>, address: SocketAddr) -> anyhow::Result<Self> {
        let own_url = format!("http://{address}");
        let mailer = Mailer::new(app.archive.folder(), &app.settings, Some(&own_url))?;
        let (wake_up, wake_ups) = mpsc::sync_channel(1);
        let mail_thread = Self { mailer: Arc::new(mailer), wake_up };
        let (site, mailer) = (Arc::clone(app), Arc::clone(&mail_thread.mailer));
        app.background.spawn("mail", move || {
            send_and_log(&mailer, &site);
            while wake_ups.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Disconnected) {
                send_and_log(&mailer, &site);
            }
        })?;
        Ok(mail_thread)
    }

    /// Asks for a run now. If the channel is full, one is already pending.
    pub(super) fn wake(&self) {
        _ = self.wake_up.try_send(());
    }
}

fn send_and_log(mailer: &Mailer, app: &App) {
    let send = || mailer.send(&app.archive, Timestamp::now());
    match catch_damage(send).unwrap_or_else(|damage| Err(damage.into())) {
        Ok(report) => {
            report.problems.iter().for_each(|problem| tracing::warn!("{}", text::inert(problem)));
            if report.sent > 0 {
                tracing::info!("{report}");
            }
        }
        Err(error) => tracing::error!("cannot send mail: {error:#}"),
    }
}
