//! Fails when mail is read, joined or indexed otherwise than before while [`LAYOUT`] is the same,
//! since existing archives would then keep their old answers.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::attributes::Attributes;
use super::progress::LAYOUT;
use super::text::{RecordFile, Text};
use super::{people, renames};
use crate::change::merge::{self, Reading};
use crate::change::{self, Keys};
use crate::mail::{MessageId, split};

/// A hash of all that the index would keep of a file of mail.
fn digest(mail: &[u8]) -> String {
    let mails = split::split(mail, None).map(Result::unwrap);
    let merged = merge::merge((1..).zip(mails).map(|(nth, raw)| Reading::of(&raw, nth)).collect());
    let mut kept = Vec::new();
    for parsed in merged.values() {
        let (record, body) = (&parsed.record, &parsed.body);
        let diffs = Vec::from_iter(RecordFile::all_of(record, body).iter().map(RecordFile::text));
        let texts = Text::of_record(record, body);
        kept.push(format!(
            "{:?} {texts:?} {diffs:?} {:?}",
            Attributes::of_record(record).with_series(body),
            renames::terms(record, body)
        ));
    }
    for change in change::join(merged.into_values().map(|parsed| parsed.record).collect()) {
        let (facts, keys) = (postcard::to_stdvec(&change).unwrap(), Keys::of(&change.records));
        let (attributes, aliases) = (Attributes::of_change(&change), people::alias_terms(&change));
        kept.push(format!("{facts:?} {attributes:?} {aliases:?} {keys:?}"));
    }
    MessageId::of(&[&kept.join("\n")]).to_string()
}

#[test]
fn the_layout_is_raised_when_what_is_indexed_changes() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let mut now = BTreeMap::new();
    for folder in ["cases", "formats", "mail", "stories"] {
        for file in fixtures.join(folder).read_dir().unwrap().map(Result::unwrap) {
            let name = format!("{folder}/{}", file.file_name().display());
            if !name.ends_with(".facts.txt") {
                now.insert(name, digest(&fs::read(file.path()).unwrap()));
            }
        }
    }
    let (path, heading) = (fixtures.join("layout.txt"), format!("layout {LAYOUT}\n"));
    let recorded = fs::read_to_string(&path).unwrap();
    let same_layout = recorded.strip_prefix(&heading).unwrap_or_default();
    for (name, before) in same_layout.lines().filter_map(|line| line.split_once(' ')) {
        let is_same = now.get(name).is_none_or(|now| now == before);
        assert!(is_same, "{name} is now indexed otherwise, so raise LAYOUT");
    }
    let lines = now.iter().map(|(name, digest)| format!("{name} {digest}\n"));
    let current = heading + &String::from_iter(lines);
    if recorded != current {
        fs::write(&path, current).unwrap();
        panic!("{} was out of date and is written anew; commit it", path.display());
    }
}
