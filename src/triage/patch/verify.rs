//! Checks a file's diff against the hashes on its `index` line, and repairs it where possible.
//!
//! Old lines are copied from the old blob, if the checkout has it. For new lines, candidates are
//! tried until the patched file has the new hash. Lines that stay unconfirmed, and that mail may
//! have damaged, become doubts.

use anyhow::Result;
use regex::regex;

use super::blobs::{self, Blobs};
use super::candidates::Candidates;
use super::damage::{self, PossibleDamage};
use super::doubt::Doubt;
use super::file::{Content, File, Hunk, Line, Sign};

/// The most bytes that are hashed in the search for one series' original lines.
const SEARCH_BYTES: usize = 256 * crate::limits::MIB;
/// Candidates are limited so that a wrong one matches an abbreviated hash at most once in 2^20.
const SAFETY_BITS: usize = 20;

pub(super) struct Verifier<'a> {
    blobs: Blobs<'a>,
    search_bytes: usize,
}

/// How much of a diff is confirmed.
#[derive(Clone, Copy, PartialEq)]
enum Verified {
    Nothing,
    OldLines,
    All,
}

impl<'a> Verifier<'a> {
    pub fn new(blobs: Blobs<'a>) -> Self {
        Self { blobs, search_bytes: SEARCH_BYTES }
    }

    /// The files of a series must be given in order, since later commits build on earlier ones.
    pub fn verify(&mut self, file: &mut File, damage: PossibleDamage) -> Result<()> {
        if damage.alteration.is_archived && file.head.lines().any(damage::may_hide_at_sign) {
            file.doubt("\" at \" in its name may have been \"@\"");
        }
        match file.content {
            Content::Hunks(_) if file.doubts.is_empty() || !file.hunks().is_empty() => {
                let verified = self.check_hashes(file, damage)?;
                add_doubts(file, damage, verified);
            }
            Content::Omitted(_) => self.expand_binary_hashes(file)?,
            _ => {}
        }
        Ok(())
    }

    fn check_hashes(&mut self, file: &mut File, damage: PossibleDamage) -> Result<Verified> {
        let Some((old, new)) = file.blobs.clone() else {
            return self.check_against_head(file, damage);
        };
        let Some(base) = self.blobs.get(&old)? else {
            if !blobs::is_absent(&new) {
                return self.check_against_head(file, damage);
            }
            // The diff of a removed file has all its lines, so they must have the old hash.
            let verified = self.search_for_hash(file, Sign::Removed, &[], &old, damage);
            return Ok(verified.unwrap_or(Verified::Nothing));
        };
        let base = lines_of(&base);
        if !copy_lines(file, Line::is_old, |hunk| hunk.old_offset, &base) {
            file.doubt("its diff does not fit the file that it was made for");
            return Ok(Verified::Nothing);
        }
        if let Some(result) = self.blobs.get(&new)? {
            copy_lines(file, Line::is_new, |hunk| hunk.new_offset, &lines_of(&result));
        }
        let verified = self.search_for_hash(file, Sign::Added, &base, &new, damage);
        Ok(verified.unwrap_or(Verified::OldLines))
    }

    /// Searches for the original of the lines with `sign`, such that the result has the hash
    /// `wanted`.
    fn search_for_hash(
        &mut self,
        file: &mut File,
        sign: Sign,
        base: &[&[u8]],
        wanted: &str,
        damage: PossibleDamage,
    ) -> Option<Verified> {
        let mailed =
            Vec::from_iter(file.lines().filter(|line| line.sign == sign).map(Line::signed));
        let candidates = Candidates::new(&mailed, damage.alteration.is_archived);
        let max_candidates = 1 << (4 * wanted.len() - SAFETY_BITS).min(14);
        let likeliest = candidates.likeliest_first().take(max_candidates);
        for (nth, (candidate, end)) in likeliest.enumerate() {
            let mut hunks = file.hunks().to_vec();
            let lines = hunks.iter_mut().flat_map(|hunk| &mut hunk.lines);
            for (line, read) in lines.filter(|line| line.sign == sign).zip(candidate) {
                let end = if line.text.ends_with('\n') { end } else { "" };
                line.text = format!("{}{end}", &read[1..]);
            }
            let Some(content) = applied(&hunks, sign, base) else { break };
            if blobs::has_hash(&content, wanted) {
                file.content = Content::Hunks(hunks);
                self.blobs.remember(content);
                return Some(Verified::All);
            }
            // Building a candidate costs more than hashing it.
            let cost = content.len() + 256 * file.lines().count();
            self.search_bytes = self.search_bytes.saturating_sub(cost);
            if self.search_bytes == 0 && nth > 0 {
                break;
            }
        }
        file.doubt("what its diff makes does not have the hash that the diff gives");
        None
    }

    /// Without a blob to check against, the old lines can still be looked for in the checkout's
    /// file.
    fn check_against_head(&self, file: &mut File, damage: PossibleDamage) -> Result<Verified> {
        let current = self.blobs.current(file.old_path())?;
        let Some(current) = current else { return Ok(Verified::Nothing) };
        let (current, mut found) = (lines_of(&current), file.clone());
        let Content::Hunks(hunks) = &mut found.content else { return Ok(Verified::Nothing) };
        let mut has_returns = false;
        for hunk in hunks {
            let fits = |&offset: &usize| fits(hunk.old_lines(), &current[offset..]);
            let mut offsets = (0..=current.len()).filter(fits);
            let stated = Some(hunk.old_offset).filter(|&at| at <= current.len() && fits(&at));
            let only_fit = || offsets.next().filter(|_| offsets.next().is_none());
            let Some(offset) = stated.or_else(only_fit) else { return Ok(Verified::Nothing) };
            let old = hunk.lines.iter_mut().filter(|line| line.is_old());
            for (line, actual) in old.zip(&current[offset..]) {
                has_returns |= actual.ends_with(b"\r\n") && !line.text.ends_with("\r\n");
                if damage.of(line).is_some() {
                    line.text = String::from_utf8_lossy(actual).into_owned();
                }
            }
        }
        *file = found;
        if has_returns {
            file.doubt("its lines end in CRLF in the checkout, and mail has dropped the CR");
        }
        Ok(Verified::OldLines)
    }

    /// git applies a binary diff that has no data if it has the resulting blob and the hashes are
    /// in full.
    fn expand_binary_hashes(&self, file: &mut File) -> Result<()> {
        let full_hash = |hash: &str| {
            let absent = blobs::is_absent(hash).then(|| "0".repeat(40));
            anyhow::Ok(absent.or(self.blobs.get(hash)?.map(|blob| blobs::hash(&blob))))
        };
        if let Some((old, new)) = &file.blobs
            && let (Some(full_old), Some(full_new)) = (full_hash(old)?, full_hash(new)?)
        {
            let range = format!("index {full_old}..{full_new}");
            file.head = file.head.replace(&format!("index {old}..{new}"), &range);
        } else {
            file.doubt("it is binary, and the mail does not have its content");
        }
        Ok(())
    }
}

fn add_doubts(file: &mut File, damage: PossibleDamage, verified: Verified) {
    if verified == Verified::All || file.hunks().is_empty() {
        return;
    }
    if verified == Verified::Nothing
        && regex!(r"(?i-u)\.(bat|cmd|sln|vcxproj|csproj)$|crlf").is_match(&file.change.path)
        && !file.lines().any(|line| line.text.contains('\r'))
    {
        file.doubt("such a file often has CRLF, and mail drops the CR");
    }
    if file.hunks().iter().any(replaces_lines_by_themselves) {
        file.doubt(
            "it replaces lines by the same lines, so mail has dropped what differs, such as a CR",
        );
    }
    damage.of_spacing().into_iter().for_each(|reason| file.doubt(reason));
    let doubt = |(number, line): (usize, &Line)| {
        let is_unverified =
            verified == Verified::Nothing || !line.is_old() || line.text.contains('\u{fffd}');
        let reason = damage.of(line).filter(|_| is_unverified)?;
        let (number, text) = (number.try_into().ok(), Some(line.signed()));
        Some(Doubt { line: number, text, ..Doubt::of_file(&file.change.path, reason) })
    };
    let named = Vec::from_iter(file.hunks().iter().flat_map(Hunk::numbered).filter_map(doubt));
    file.doubts.extend(named);
}

fn replaces_lines_by_themselves(hunk: &Hunk) -> bool {
    let edits = hunk.lines.split(|line| line.sign == Sign::Context);
    edits.filter(|edit| !edit.is_empty()).any(|edit| {
        let texts = |sign| edit.iter().filter(move |it| it.sign == sign).map(|it| &it.text);
        texts(Sign::Removed).eq(texts(Sign::Added))
    })
}

fn lines_of(content: &[u8]) -> Vec<&[u8]> {
    content.split_inclusive(|&byte| byte == b'\n').collect()
}

/// Whether `lines` can be a mailed copy of the first lines of `actual`.
fn fits<'l>(mut lines: impl Iterator<Item = &'l Line>, actual: &[&[u8]]) -> bool {
    let mut actual = actual.iter().map(|line| String::from_utf8_lossy(line));
    lines.all(|line| actual.next().is_some_and(|actual| damage::resembles(&line.text, &actual)))
}

/// Replaces the old or the new lines of a diff with the file's own, if they all match and are
/// UTF-8.
fn copy_lines(
    file: &mut File,
    is_on_side: fn(&Line) -> bool,
    offset: fn(&Hunk) -> usize,
    content: &[&[u8]],
) -> bool {
    let mut hunks = file.hunks().to_vec();
    for hunk in &mut hunks {
        let Some(actual) = content.get(offset(hunk)..) else { return false };
        if !fits(hunk.lines.iter().filter(|line| is_on_side(line)), actual) {
            return false;
        }
        for (line, actual) in hunk.lines.iter_mut().filter(|line| is_on_side(line)).zip(actual) {
            let Ok(actual) = str::from_utf8(actual) else { return false };
            actual.clone_into(&mut line.text);
        }
    }
    file.content = Content::Hunks(hunks);
    true
}

/// Applies `hunks` to `base`. For [`Sign::Removed`], returns the lines that they remove instead.
fn applied(hunks: &[Hunk], sign: Sign, base: &[&[u8]]) -> Option<Vec<u8>> {
    let (mut content, mut copied) = (Vec::new(), 0);
    for hunk in hunks {
        if sign == Sign::Added {
            content.extend(base.get(copied..hunk.old_offset)?.concat());
            copied = hunk.old_offset + hunk.old_lines().count();
        }
        let lines = hunk.lines.iter().filter(|line| [sign, Sign::Context].contains(&line.sign));
        lines.for_each(|line| content.extend(line.text.as_bytes()));
    }
    content.extend(base.get(copied..)?.concat());
    Some(content)
}
