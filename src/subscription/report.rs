//! What came of a round of the post.

use std::fmt;
use std::path::PathBuf;

use crate::text;

#[derive(Default)]
pub struct Report {
    pub queued: usize,
    pub sent: usize,
    /// What is left in the outbox.
    pub waiting: usize,
    /// What the operator should know of.
    pub problems: Vec<String>,
    /// Where the mail went, if not to a server.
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
