//! Fails when mail is parsed, joined, tokenized or stored differently while [`LAYOUT`] is the same,
//! since existing archives would then keep their old answers.
//!
//! Each fixture is written to an index of its own, and a snapshot has a hash of that index's files.
//! If a hash changes, raise [`LAYOUT`], accept the new snapshot and delete the old one. A snapshot
//! that only gains or loses fixtures can be accepted as it is.

use std::io::Write;
use std::path::Path;
use std::{fs, iter};

use anyhow::Result;
use tantivy::Directory;
use tantivy::directory::TerminatingWrite;
use tempfile::TempDir;

use super::folder::Folder;
use super::progress::LAYOUT;
use super::{NewRecord, Reader, Writer, ordinals};
use crate::change::merge::{self, Reading};
use crate::coverage::Coverage;
use crate::{change, mail};

/// Words that take the tokenizer's rarer branches.
const ODD_WORDS: &str = "getFPClass __waves_per_eu v4i32 0xFF 13a4a5d emit-basic.mlir a.cppm b.F90 \
                         operator<< operator() c++ Michał Ba\u{308}r 大小";

fn write_index(file: &[u8], folder: &Path) -> Result<()> {
    let mails = mail::split::split(file, None).map(Result::unwrap);
    let merged = merge::merge((1..).zip(mails).map(|(nth, raw)| Reading::of(&raw, nth)).collect());
    let records = || merged.iter().map(|parsed| &parsed.record);
    let mut coverage = Coverage::default();
    coverage.add_dates(records());
    coverage.add_steps(iter::empty(), records());

    Writer::create(folder, 0)?;
    let empty = Reader::open(folder)?.snapshot()?;
    let mut writer = Writer::open(folder, empty.progress)?;
    let changes = change::join(records().cloned().collect());
    let changes = Vec::from_iter(changes.iter().map(|it| (it, writer.new_change_number())));
    let mut records = Vec::new();
    for &(change, number) in &changes {
        for (record, ordinal) in change.records.iter().zip(ordinals(change)) {
            let body = merged.iter().find(|it| it.record.id == record.id).unwrap().body.clone();
            records.push(NewRecord { record, body, change: number, ordinal });
        }
    }
    writer.add_all(&changes, records, &empty)?;
    writer.set_coverage(&coverage)?;
    writer.commit()?;
    writer.close()
}

fn hash_of_index(file: &[u8]) -> Result<String> {
    let temporary = TempDir::new()?;
    // With one thread there is one segment, and its documents are always in the same order.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    pool.install(|| write_index(file, temporary.path()))?;

    let (folder, mut hasher) = (Folder::open(temporary.path())?, blake3::Hasher::new());
    for segment in tantivy::Index::open(folder.clone())?.searchable_segment_ids()? {
        for extension in ["term", "idx", "pos", "fast", "store", "tables"] {
            let name = Path::new(&segment.uuid_string()).with_extension(extension);
            hasher.update(&folder.open_read(&name)?.read_bytes()?);
        }
    }
    // A segment's checksums depend on its random name, so those of another file stand in for them.
    let mut sample = folder.open_write("sample".as_ref())?;
    sample.write_all(&[7; 10_000])?;
    sample.terminate()?;
    hasher.update(&fs::read(temporary.path().join("sample"))?);
    Ok(hasher.finalize().to_hex()[..16].to_owned())
}

#[test]
fn the_layout_is_raised_when_what_is_indexed_changes() -> Result<()> {
    let (long_word, many_subwords) = ("xyz".repeat(150), "aB".repeat(70));
    let odd = format!("From: ada@example.org\n\n{ODD_WORDS} {long_word} {many_subwords}\n");
    let mut lines = vec![format!("odd words {}", hash_of_index(odd.as_bytes())?)];
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    for folder in ["cases", "formats", "mail", "stories"] {
        for file in fixtures.join(folder).read_dir()?.map(Result::unwrap) {
            let name = format!("{folder}/{}", file.file_name().display());
            if !name.ends_with(".facts.txt") {
                lines.push(format!("{name} {}", hash_of_index(&fs::read(file.path())?)?));
            }
        }
    }
    lines.sort();
    let advice = "If a fixture's hash has changed, raise LAYOUT in src/index/progress.rs.";
    insta::with_settings!({ snapshot_path => "../../tests/fixtures", prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(format!("layout_{LAYOUT}"), lines.join("\n"), advice);
    });
    Ok(())
}
