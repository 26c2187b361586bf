//! The thread that sends mail while the site is up.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::Duration;

use jiff::Timestamp;

use crate::archive::catch_damage;
use crate::subscription::Post;
use crate::text;
use crate::web::App;

const INTERVAL: Duration = Duration::from_secs(60);

/// The thread ends when the last clone is dropped.
#[derive(Clone)]
pub struct Mailroom {
    pub(super) post: Arc<Post>,
    bell: SyncSender<()>,
}

impl Mailroom {
    /// Fails if the mail settings are faulty.
    pub fn start(app: &Arc<App>, address: SocketAddr) -> anyhow::Result<Self> {
        let post =
            Post::new(app.archive.folder(), &app.settings, Some(&format!("http://{address}")))?;
        let (bell, rings) = mpsc::sync_channel(1);
        let mailroom = Self { post: Arc::new(post), bell };
        let (site, post) = (Arc::clone(app), Arc::clone(&mailroom.post));
        app.background.spawn("mail", move || {
            round(&post, &site);
            while rings.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Disconnected) {
                round(&post, &site);
            }
        })?;
        Ok(mailroom)
    }

    /// Waits for the mail that is under way, and sends no more.
    pub(in crate::web) fn close(&self) {
        self.post.close();
    }

    /// Asks for a round now. If the bell has rung already, one is coming.
    pub(super) fn ring(&self) {
        _ = self.bell.try_send(());
    }
}

fn round(post: &Post, app: &App) {
    let send = || post.send(&app.archive, Timestamp::now());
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
