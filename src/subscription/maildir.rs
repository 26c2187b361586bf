//! Delivers to a Maildir, for a site that has no SMTP server.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::outbox::QueuedMail;
use crate::files;

/// A mail always gets the same name, so delivering it again after a crash replaces it.
pub fn deliver(maildir: &Path, mail: &QueuedMail) -> io::Result<()> {
    for part in ["tmp", "new", "cur"] {
        fs::create_dir_all(maildir.join(part))?;
    }
    let hash = blake3::hash(&mail.message).to_hex();
    let name = format!("{}.{:08}_{}.listlens", mail.queued.as_second(), mail.id, &hash[..12]);
    let draft = maildir.join("tmp").join(&name);
    let mut file = files::create_private(&draft)?;
    file.set_len(0)?;
    file.write_all(&mail.message)?;
    file.sync_all()?;
    fs::rename(draft, maildir.join("new").join(name))?;
    files::sync_folder(&maildir.join("new"))
}
