//! Tests on random MIME trees, in every kind of file, that each word can be found unless its mail
//! is counted as skipped.

use std::io::Write;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Archive, mbox};

#[derive(Clone, Debug)]
enum Tree {
    /// A part, in which each `@` stands for a word of its own.
    Leaf(&'static str),
    Multipart {
        subtype: &'static str,
        flaw: Flaw,
        parts: Vec<Tree>,
    },
    Enclosed {
        is_encoded: bool,
        content: Box<Tree>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    None,
    Unclosed,
    WordsOutsideParts,
    PaddedBoundaries,
}

const LEAVES: &[&str] = &[
    "\n@ @\n",
    "@\n",
    "Content-Type: text/plain\n@\n",
    "Content-Type: text/plain\n\n@ --b1 @\n--b1x @\n\nFrom the log of Mon 2 Mar 2026 09:15:\nerror: @\n",
    "Content-Type: text/plain; format=flowed\n\n@ \n@\n",
    "Content-Type: text/plain\nContent-Transfer-Encoding: quoted-printable\n\n=\n@=20@\n",
    "Content-Type: text/plain\nContent-Transfer-Encoding: base64\n\n(@)\n",
    "Content-Type: text/plain\nContent-Disposition: attachment; filename=@.txt\n\n@\n",
    "Content-Type: text/html\n\n<div>@</div><table><tr><td>@<td>@</table>\n",
    "Content-Type: application/octet-stream\n\n@\n",
    "Content-Type: multipart/mixed; boundary=absent\n\n@\n",
    "Content-Type: message/rfc822\n\nSubject: @\nContent-Type: multipart/mixed; boundary=absent\n",
    "\n@\ndiff --git a/a.c b/a.c\n--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-@\n+@\n\n@\n",
    "Content-Type: text/x-diff; name=a.patch\n\n@\ndiff --git a/a.c b/a.c\n@@ -0,0 +1 @@\n+@\n-- \n@\n",
];

fn tree() -> impl Strategy<Value = Tree> {
    select(LEAVES).prop_map(Tree::Leaf).prop_recursive(4, 10, 3, |inner| {
        let subtype = select(&["mixed", "alternative", "related", "digest", "signed"][..]);
        let flaws = &[Flaw::None, Flaw::Unclosed, Flaw::WordsOutsideParts, Flaw::PaddedBoundaries];
        prop_oneof![
            3 => (subtype, select(&flaws[..]), prop::collection::vec(inner.clone(), 0..4))
                .prop_map(|(subtype, flaw, parts)| Tree::Multipart { subtype, flaw, parts }),
            1 => (any::<bool>(), inner).prop_map(|(is_encoded, content)| {
                Tree::Enclosed { is_encoded, content: Box::new(content) }
            }),
        ]
    })
}

/// Writes mail in which every word is different, and counts the words.
#[derive(Default)]
struct MailWriter {
    words: usize,
}

/// A unique word for `number`. It has only letters, so that it is one token.
fn word(number: usize) -> String {
    format!("z{number}z")
        .bytes()
        .map(|b| if b == b'z' { 'z' } else { char::from(b + 49) })
        .collect()
}

impl MailWriter {
    fn fill(&mut self, template: &str) -> String {
        let spared = template.replace("@@", "\0");
        let mut pieces = spared.split('@');
        let first = pieces.next().unwrap().to_owned();
        let filled = pieces.fold(first, |text, piece| {
            self.words += 1;
            text + &word(self.words) + piece
        });
        filled.replace('\0', "@@")
    }

    fn mail(&mut self, tree: &Tree, depth: usize) -> String {
        let subject = self.fill("Subject: @\n");
        let head = format!("From: ada@example.org\nMessage-ID: <{}@example.org>\n", self.words);
        head + &subject + &self.part(tree, depth)
    }

    fn part(&mut self, tree: &Tree, depth: usize) -> String {
        match tree {
            Tree::Leaf(template) => self.fill(template),
            Tree::Enclosed { is_encoded: false, content } => {
                format!("Content-Type: message/rfc822\n\n{}", self.mail(content, depth + 1))
            }
            Tree::Enclosed { content, .. } => format!(
                "Content-Type: message/rfc822\nContent-Transfer-Encoding: quoted-printable\n\n{}",
                self.mail(content, depth + 1).replace('=', "=3D").replace(' ', "=20")
            ),
            Tree::Multipart { subtype, flaw, parts } => {
                // Each boundary starts with the one around it.
                let boundary = format!("b{}", "1".repeat(depth + 1));
                let outside = if *flaw == Flaw::WordsOutsideParts { "@\n" } else { "" };
                let pad = if *flaw == Flaw::PaddedBoundaries { " " } else { "" };
                let mut text =
                    format!("Content-Type: multipart/{subtype}; boundary={boundary}\n\n");
                text += &self.fill(outside);
                for part in parts {
                    text += &format!("--{boundary}{pad}\n{}", self.part(part, depth + 1));
                }
                if *flaw != Flaw::Unclosed {
                    text += &format!("--{boundary}--{pad}\n{}", self.fill(outside));
                }
                text
            }
        }
    }
}

/// Puts `mails` where `ingest` can read them, and returns the path.
fn write_container(container: &str, mails: &[String], archive: &Archive) -> String {
    let joined = |top: &str| mails.iter().map(|mail| format!("{top}{mail}\n")).collect::<String>();
    let bytes = match container {
        "maildir" => {
            let paths =
                (0..).zip(mails).map(|(n, mail)| archive.file(&format!("in/cur/{n}"), mail));
            return paths
                .fold(String::new(), |_, path| path.rsplit_once("/cur").unwrap().0.to_owned());
        }
        "mbox" => mbox(mails).into(),
        "pipermail" => joined("From ada@example.org  Mon Mar  2 09:00:00 2026\n").into(),
        "unescaped CRLF" => {
            joined("From ada Mon Mar  2 09:00:00 2026\n").replace('\n', "\r\n").into()
        }
        "digest" => {
            let head =
                "From: cogs-request@example.org\nContent-Type: multipart/digest; boundary=top\n\n";
            format!("{head}{}--top--\n", joined("--top\n\n")).into()
        }
        _ => {
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            gzip.write_all(mbox(mails).as_bytes()).unwrap();
            gzip.finish().unwrap()
        }
    };
    archive.file("in", bytes)
}

proptest! {
    #![proptest_config(Config {
        cases: 20,
        max_shrink_iters: 200,
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_word_is_found_or_counted_as_skipped(
        trees in prop::collection::vec(tree(), 1..12),
        container in select(&["maildir", "mbox", "pipermail", "unescaped CRLF", "digest", "gzip"][..]),
    ) {
        let (archive, mut writer) = (Archive::new(), MailWriter::default());
        let (mails, last_words): (Vec<_>, Vec<_>) =
            trees.iter().map(|tree| (writer.mail(tree, 0), writer.words)).unzip();
        let said = archive.run(&["ingest", &write_container(container, &mails, &archive)]).stderr;
        let skipped: usize = said.split(" skipped").next().unwrap().rsplit(' ').next().unwrap().parse()?;

        let server = archive.serve();
        let is_lost = |&number: &usize| {
            server.get(&format!("/api/v1/search?q={}", word(number))).body.contains("\"total\":0")
        };
        let lost: Vec<usize> = (1..=writer.words).filter(is_lost).collect();
        let mut incomplete_mails: Vec<_> = lost.iter().map(|n| last_words.partition_point(|last| last < n)).collect();
        incomplete_mails.dedup();
        let shown = incomplete_mails.first().map(|&at| (word(lost[0]), &mails[at]));
        prop_assert_eq!(incomplete_mails.len(), skipped, "{}{:?}", said, shown);
        prop_assert!(is_lost(&0), "a word that is in no mail was found");
    }
}
