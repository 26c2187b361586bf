//! Proves a file's diff right by git's hashes, mending it on the way, or else names what is unsure.

use anyhow::Result;
use regex::regex;

use super::blobs::{self, Blobs};
use super::doubt::Doubt;
use super::file::{Content, File, Hunk, Line, Sign};
use super::readings::Readings;
use super::suspect::{self, Suspicion};

/// What is hashed in search of the right readings of one series.
const SEARCH_BYTES: usize = 256 * crate::limits::MIB;
/// A wrong reading passes for the right one at most once in two to this power.
const SAFETY_BITS: usize = 20;

pub(super) struct Settler<'a> {
    blobs: Blobs<'a>,
    search_bytes: usize,
}

/// How much of a diff has been proved.
#[derive(Clone, Copy, PartialEq)]
enum Proved {
    Nothing,
    OldLines,
    All,
}

impl<'a> Settler<'a> {
    pub fn new(blobs: Blobs<'a>) -> Self {
        Self { blobs, search_bytes: SEARCH_BYTES }
    }

    /// The files of a series must come in its order.
    pub fn settle(&mut self, file: &mut File, suspicion: Suspicion) -> Result<()> {
        if suspicion.harm.is_archived && file.head.lines().any(suspect::has_at) {
            file.doubt("\" at \" in its name may have been \"@\"");
        }
        match file.content {
            Content::Hunks(_) if file.doubts.is_empty() || !file.hunks().is_empty() => {
                let proved = self.prove(file, suspicion)?;
                name_suspects(file, suspicion, proved);
            }
            Content::Omitted(_) => self.refer_to_blobs(file)?,
            _ => {}
        }
        Ok(())
    }

    fn prove(&mut self, file: &mut File, suspicion: Suspicion) -> Result<Proved> {
        let Some((old, new)) = file.blobs.clone() else { return self.fit_current(file, suspicion) };
        let Some(base) = self.blobs.get(&old)? else {
            // A removed file stands whole in its diff.
            return if blobs::is_absent(&new) {
                Ok(self.make(file, Sign::Removed, &[], &old, suspicion).unwrap_or(Proved::Nothing))
            } else {
                self.fit_current(file, suspicion)
            };
        };
        let base = lines_of(&base);
        if !copy_lines(file, Line::is_old, |hunk| hunk.old_offset, &base) {
            file.doubt("its diff does not fit the file that it was made for");
            return Ok(Proved::Nothing);
        }
        if let Some(result) = self.blobs.get(&new)? {
            copy_lines(file, Line::is_new, |hunk| hunk.new_offset, &lines_of(&result));
        }
        Ok(self.make(file, Sign::Added, &base, &new, suspicion).unwrap_or(Proved::OldLines))
    }

    /// Looks for the reading of the lines with `sign` by which `base` becomes the blob `wanted`.
    fn make(
        &mut self,
        file: &mut File,
        sign: Sign,
        base: &[&[u8]],
        wanted: &str,
        suspicion: Suspicion,
    ) -> Option<Proved> {
        let mailed =
            Vec::from_iter(file.lines().filter(|line| line.sign == sign).map(Line::signed));
        let readings = Readings::new(&mailed, suspicion.harm.is_archived);
        let most = 1 << (4 * wanted.len() - SAFETY_BITS).min(14);
        for (nth, (reading, end)) in readings.likeliest_first().take(most).enumerate() {
            let mut hunks = file.hunks().to_vec();
            let lines = hunks.iter_mut().flat_map(|hunk| &mut hunk.lines);
            for (line, read) in lines.filter(|line| line.sign == sign).zip(reading) {
                let end = if line.text.ends_with('\n') { end } else { "" };
                line.text = format!("{}{end}", &read[1..]);
            }
            let Some(content) = applied(&hunks, sign, base) else { break };
            if blobs::has_hash(&content, wanted) {
                file.content = Content::Hunks(hunks);
                self.blobs.remember(content);
                return Some(Proved::All);
            }
            // Building a reading costs more than hashing it.
            let cost = content.len() + 256 * file.lines().count();
            self.search_bytes = self.search_bytes.saturating_sub(cost);
            if self.search_bytes == 0 && nth > 0 {
                break;
            }
        }
        file.doubt("what its diff makes does not have the hash that the diff gives");
        None
    }

    /// With no hash to go by, the lines that are not new can still be found in the checkout.
    fn fit_current(&self, file: &mut File, suspicion: Suspicion) -> Result<Proved> {
        let Some(current) = self.blobs.current(file.old_path())? else {
            return Ok(Proved::Nothing);
        };
        let (current, mut found) = (lines_of(&current), file.clone());
        let Content::Hunks(hunks) = &mut found.content else { return Ok(Proved::Nothing) };
        let mut has_returns = false;
        for hunk in hunks {
            let fits = |&offset: &usize| fits(hunk.old_lines(), &current[offset..]);
            let mut places = (0..=current.len()).filter(fits);
            let stated = Some(hunk.old_offset).filter(|&at| at <= current.len() && fits(&at));
            let Some(offset) = stated.or_else(|| places.next().filter(|_| places.next().is_none()))
            else {
                return Ok(Proved::Nothing);
            };
            let old = hunk.lines.iter_mut().filter(|line| line.is_old());
            for (line, actual) in old.zip(&current[offset..]) {
                has_returns |= actual.ends_with(b"\r\n") && !line.text.ends_with("\r\n");
                if suspicion.of(line).is_some() {
                    line.text = String::from_utf8_lossy(actual).into_owned();
                }
            }
        }
        *file = found;
        if has_returns {
            file.doubt("its lines end in CRLF in the checkout, and mail has dropped the CR");
        }
        Ok(Proved::OldLines)
    }

    /// git applies a binary diff with no data if it has the result, and is given whole hashes.
    fn refer_to_blobs(&self, file: &mut File) -> Result<()> {
        let whole = |hash: &str| {
            let absent = blobs::is_absent(hash).then(|| "0".repeat(40));
            anyhow::Ok(absent.or(self.blobs.get(hash)?.map(|blob| blobs::hash(&blob))))
        };
        if let Some((old, new)) = &file.blobs
            && let (Some(whole_old), Some(whole_new)) = (whole(old)?, whole(new)?)
        {
            let range = format!("index {whole_old}..{whole_new}");
            file.head = file.head.replace(&format!("index {old}..{new}"), &range);
        } else {
            file.doubt("it is binary, and the mail does not have its content");
        }
        Ok(())
    }
}

fn name_suspects(file: &mut File, suspicion: Suspicion, proved: Proved) {
    if proved == Proved::All || file.hunks().is_empty() {
        return;
    }
    if proved == Proved::Nothing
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
    suspicion.of_spacing().into_iter().for_each(|reason| file.doubt(reason));
    let doubt = |(number, line): (usize, &Line)| {
        let is_open = proved == Proved::Nothing || !line.is_old() || line.text.contains('\u{fffd}');
        let reason = suspicion.of(line).filter(|_| is_open)?;
        let (number, text) = (number.try_into().ok(), Some(line.signed()));
        Some(Doubt { line: number, text, ..Doubt::of_file(&file.change.path, reason) })
    };
    let named = Vec::from_iter(file.hunks().iter().flat_map(Hunk::numbered).filter_map(doubt));
    file.doubts.extend(named);
}

fn replaces_lines_by_themselves(hunk: &Hunk) -> bool {
    hunk.lines.split(|line| line.sign == Sign::Kept).filter(|edit| !edit.is_empty()).any(|edit| {
        let texts = |sign| edit.iter().filter(move |line| line.sign == sign).map(|line| &line.text);
        texts(Sign::Removed).eq(texts(Sign::Added))
    })
}

fn lines_of(content: &[u8]) -> Vec<&[u8]> {
    content.split_inclusive(|&byte| byte == b'\n').collect()
}

/// Whether `actual` starts with what mail can have made `lines` of.
fn fits<'l>(mut lines: impl Iterator<Item = &'l Line>, actual: &[&[u8]]) -> bool {
    let mut actual = actual.iter().map(|line| String::from_utf8_lossy(line));
    lines.all(|line| actual.next().is_some_and(|actual| suspect::resembles(&line.text, &actual)))
}

/// Takes one side of a diff from the file itself, if all of it fits and is UTF-8.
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

/// What `hunks` make of `base`. For [`Sign::Removed`], what they take away.
fn applied(hunks: &[Hunk], sign: Sign, base: &[&[u8]]) -> Option<Vec<u8>> {
    let (mut content, mut copied) = (Vec::new(), 0);
    for hunk in hunks {
        if sign == Sign::Added {
            content.extend(base.get(copied..hunk.old_offset)?.concat());
            copied = hunk.old_offset + hunk.old_lines().count();
        }
        let lines = hunk.lines.iter().filter(|line| [sign, Sign::Kept].contains(&line.sign));
        lines.for_each(|line| content.extend(line.text.as_bytes()));
    }
    content.extend(base.get(copied..)?.concat());
    Some(content)
}
