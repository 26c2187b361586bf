//! Writes Maildirs, which is what notmuch and mu read.

use std::fs;
use std::io::BufRead;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub struct Maildir {
    cur: PathBuf,
    delivered: u64,
}

impl Maildir {
    /// Makes a Maildir at `path`, where there must be no mail yet.
    pub fn create(path: &Path) -> Result<Self> {
        for part in ["cur", "new", "tmp"] {
            let part = path.join(part);
            fs::create_dir_all(&part)?;
            ensure!(part.read_dir()?.next().is_none(), "{} is not empty", part.display());
        }
        Ok(Self { cur: path.join("cur"), delivered: 0 })
    }

    /// Delivers each message of an mboxrd stream.
    pub fn deliver(&mut self, mbox: impl BufRead) -> Result<()> {
        let mut message = Vec::new();
        for line in mbox.split(b'\n') {
            let line = line?;
            let quotes = line.iter().take_while(|&&byte| byte == b'>').count();
            match (line[quotes..].starts_with(b"From "), quotes) {
                (true, 0) => {
                    self.flush(&mut message)?;
                    continue;
                }
                (true, _) => message.extend(&line[1..]),
                (false, _) => message.extend(&line),
            }
            message.push(b'\n');
        }
        self.flush(&mut message)
    }

    fn flush(&mut self, message: &mut Vec<u8>) -> Result<()> {
        // The last newline is the empty line that separates messages.
        if message.pop().is_some() {
            self.delivered += 1;
            fs::write(self.cur.join(format!("{:09}.bench:2,", self.delivered)), &message)?;
        }
        message.clear();
        Ok(())
    }
}
