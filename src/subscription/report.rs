//! The summary of one run of `send`, for the command's output and the server's log.

use std::fmt;
use std::path::PathBuf;

use crate::text;

#[derive(Default)]
pub struct Report {
    pub queued: usize,
    pub sent: usize,
    /// How many mails are left in the outbox.
    pub waiting: usize,
    /// Warnings for the operator.
    pub problems: Vec<String>,
    /// The Maildir that mail is delivered to, if there is no SMTP server.
    pub(super) maildir: Option<PathBuf>,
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
