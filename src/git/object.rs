//! Gets objects from `git cat-file`, and parses commit objects.

use anyhow::{Context, Result};
use encoding_rs::{Encoding, UTF_8};
use jiff::Timestamp;
use jiff::tz::Offset;

use super::command::Git;
use crate::mail::Person;
use crate::project::SvnTrailer;
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Commit {
    pub sha: String,
    pub parents: Vec<String>,
    pub author: Person,
    pub authored: Timestamp,
    author_zone: Option<Offset>,
    pub committed: Timestamp,
    pub message: String,
}

impl Commit {
    /// What cannot be parsed is left empty.
    pub fn parse(sha: &str, object: &[u8]) -> Self {
        let head = object.split(|&byte| byte == b'\n').take_while(|line| !line.is_empty());
        let label = head.filter_map(|line| line.strip_prefix(b"encoding ")).next();
        let object = label.and_then(Encoding::for_label).unwrap_or(UTF_8).decode(object).0;
        let (head, message) = object.split_once("\n\n").unwrap_or((&object, ""));
        let values = |name| head.lines().filter_map(move |line| line.strip_prefix(name));
        let signed = |name| values(name).next().and_then(signature).unwrap_or_default();
        let (author, authored, author_zone) = signed("author ");
        Self {
            sha: sha.to_owned(),
            parents: values("parent ").map(str::to_owned).collect(),
            author,
            authored,
            author_zone,
            committed: signed("committer ").1,
            message: message.replace('\r', ""),
        }
    }

    pub fn title(&self) -> &str {
        text::split_line(self.message.trim_start()).0
    }

    /// The author's date in their own zone, as `git log --format=%aI` prints it.
    pub fn author_date(&self) -> String {
        self.authored.display_with_offset(self.author_zone.unwrap_or(Offset::UTC)).to_string()
    }

    /// The trailer that names the Subversion revision which this commit was converted from.
    pub fn svn(&self) -> Option<SvnTrailer<'_>> {
        SvnTrailer::of(&self.message).filter(|trailer| !trailer.is_copied(self.committed))
    }
}

/// Reads `Ada Moss <ada@example.org> 1772442000 +0100`.
fn signature(line: &str) -> Option<(Person, Timestamp, Option<Offset>)> {
    let (rest, zone) = line.rsplit_once(' ')?;
    let (person, seconds) = rest.rsplit_once(' ')?;
    let zone = zone.parse::<i16>().ok().map(i32::from);
    let zone = zone.and_then(|it| Offset::from_seconds(it / 100 * 3600 + it % 100 * 60).ok());
    Some((Person::parse(person), Timestamp::from_second(seconds.parse().ok()?).ok()?, zone))
}

/// An object's sha and its bytes.
type Object = (String, Vec<u8>);

impl Git {
    /// The object of each of `names`, if the repository has it.
    pub fn objects(&self, names: &[String]) -> Result<Vec<Option<Object>>> {
        let output = self.bytes(&["cat-file", "--batch", "--buffer"], names)?;
        let mut rest = &output[..];
        let next = |_| {
            let (heading, after) = rest.split_at_checked(memchr::memchr(b'\n', rest)? + 1)?;
            rest = after;
            // For a name that it cannot resolve, git prints that name and why.
            let heading = String::from_utf8_lossy(heading);
            let size = heading.trim_end().rsplit(' ').next().and_then(text::number::<usize>);
            let Some(size) = size else { return Some(None) };
            let (object, after) = rest.split_at_checked(size)?;
            rest = after.get(1..)?;
            Some(Some((heading.split(' ').next()?.to_owned(), object.to_vec())))
        };
        names.iter().map(next).collect::<Option<_>>().context("git's output ends early")
    }

    /// For each of `names`, whether the repository has that object.
    pub fn has_objects(&self, names: &[String]) -> Result<Vec<bool>> {
        let output = self.bytes(&["cat-file", "--batch-check=found", "--buffer"], names)?;
        let lines = output.split(|&byte| byte == b'\n').take(names.len());
        Ok(lines.map(|line| line == b"found").collect())
    }
}
