//! Random queries on the index, checked against a plain scan of the records.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use jiff::ZonedDateTime;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use strum::IntoEnumIterator;
use tempfile::TempDir;

use super::snippet::Snippet;
use super::words::Pattern;
use super::{Facet, FacetValue, Grouping, Query, Sort};
use crate::archive::{Archive, Intake};
use crate::change::{Change, Trait};
use crate::mail::split;
use crate::record::diff::{self, Line};
use crate::record::{Body, Kind, Record, quote};

struct Scanned<'a> {
    change: &'a Change,
    record: &'a Record,
    body: Body,
}

/// One term, and the ids of the records that the scan says it matches.
struct Leaf {
    text: String,
    is_about_the_record: bool,
    matches: BTreeSet<String>,
}

struct World {
    archive: Archive,
    changes: Vec<Change>,
    leaves: Vec<Leaf>,
    _folder: TempDir,
}

fn now() -> ZonedDateTime {
    "2026-03-07T12:00[UTC]".parse().unwrap()
}

/// The sample, shuffled and in several commits, so that the index has segments and deletions.
static WORLD: LazyLock<World> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let mut mails: Vec<_> =
        split::split(crate::sample::mbox().as_bytes(), None).map(Result::unwrap).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut mails);
    for batch in mails.chunks(120) {
        let mut intake = Intake::new(folder.path());
        batch.iter().for_each(|mail| intake.push(mail.clone()).unwrap());
        intake.finish().unwrap();
    }
    let archive = Archive::open(folder.path()).unwrap();
    let view = archive.view().unwrap();
    let changes: Vec<Change> = view
        .index
        .changes()
        .unwrap()
        .into_iter()
        .map(|at| view.index.change_at(at).unwrap())
        .collect();
    let records =
        changes.iter().flat_map(|change| change.records.iter().map(move |record| (change, record)));
    let scanned: Vec<_> = records
        .map(|(change, record)| Scanned { change, record, body: view.body(record).unwrap() })
        .collect();
    let leaves = leaves(&scanned);
    drop((scanned, view));
    World { archive, changes, leaves, _folder: folder }
});

impl Scanned<'_> {
    fn diff_lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.body.files().filter(|_| self.record.has_diff).flat_map(|file| diff::lines(&file.hunks))
    }

    fn has_words(&self, has: impl Fn(&str) -> bool) -> bool {
        let Self { change, record, body } = self;
        let (new, quoted) = if record.is_talk() {
            quote::separate(&body.text)
        } else {
            (body.text.clone(), String::new())
        };
        let own_title =
            if matches!(record.kind, Kind::Commit | Kind::Message) { &*record.title } else { "" };
        let has_own_paths =
            (!record.is_generated() || record.has_diff) && record.kind != Kind::Inline;
        [&*change.title, own_title, &new, &quoted, &body.hunk].into_iter().any(&has)
            || body.patches.iter().any(|patch| has(&patch.title) || has(&patch.message))
            || has_own_paths && record.touched().any(&has)
            || self.diff_lines().any(|line| match line {
                Line::Added(text) | Line::Removed(text) | Line::Context(text) => has(text),
                Line::Header(header) => has(header.function),
            })
    }

    fn has_path(&self, is_it: impl Fn(&str) -> bool) -> bool {
        if self.record.paths.is_empty() {
            self.change.paths.iter().any(|path| is_it(path))
        } else {
            self.record.touched().any(is_it)
        }
    }
}

fn leaves(scanned: &[Scanned<'_>]) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    let mut leaf = |text: String, is_about_the_record, test: &dyn Fn(&Scanned<'_>) -> bool| {
        let matches: BTreeSet<_> =
            scanned.iter().filter(|one| test(one)).map(|one| one.record.id.clone()).collect();
        assert!(!matches.is_empty(), "{text} would test nothing");
        leaves.push(Leaf { text, is_about_the_record, matches });
    };
    let finder = |words: &str| {
        let pattern = Pattern::new(words, words.ends_with('*')).unwrap();
        move |text: &str| !pattern.find(text).is_empty()
    };
    for words in [
        "the",
        "fold",
        "KnownBits",
        "smallvector",
        "vector*",
        "\"for the\"",
        "\"tests passed\"",
        "SLPVectorizer.cpp",
        "i32",
    ] {
        let has = finder(words);
        leaf(words.to_owned(), false, &|one| one.has_words(&has));
    }
    let (check, ret, error, revert) =
        (finder("CHECK"), finder("return"), finder("error"), finder("revert"));
    leaf("added:CHECK".into(), false, &|one| {
        one.diff_lines().any(|line| matches!(line, Line::Added(text) if check(text)))
    });
    leaf("removed:return".into(), false, &|one| {
        one.diff_lines().any(|line| matches!(line, Line::Removed(text) if ret(text)))
    });
    leaf("log:error".into(), false, &|one| one.record.is_generated() && error(&one.body.text));
    leaf("title:revert".into(), false, &|one| revert(&one.change.title));
    for kind in [Kind::Commit, Kind::Inline, Kind::Bot, Kind::Pr] {
        leaf(format!("kind:{}", kind.name()), true, &|one| one.record.kind == kind);
    }
    for wanted in [Trait::Landed, Trait::Open, Trait::Approved, Trait::Stacked] {
        leaf(format!("is:{}", <&str>::from(wanted)), true, &|one| one.change.has(wanted));
    }
    for directory in ["llvm/lib", "llvm/test", "clang"] {
        leaf(format!("path:{directory}"), false, &|one| {
            one.has_path(|path| path.starts_with(&format!("{directory}/")))
        });
    }
    leaf("path:*.ll".into(), false, &|one| one.has_path(|path| path.ends_with(".ll")));
    leaf("is:human".into(), true, &|one| !one.record.is_generated());
    leaf("by:llvmbot".into(), true, &|one| one.record.actor.label() == "llvmbot");
    leaf("list:all-commits".into(), true, &|one| {
        one.record.lists.iter().any(|list| list == "all-commits")
    });
    leaf("date:2026-03-03..2026-03-04".into(), true, &|one| {
        one.record
            .date
            .is_some_and(|date| ("2026-03-03".."2026-03-05").contains(&&*date.to_string()))
    });
    leaf("result:failed".into(), false, &|one| {
        one.record.bot.as_ref().is_some_and(|bot| bot.has_failed())
    });
    leaf("platform:windows".into(), false, &|one| {
        one.record.bot.as_ref().is_some_and(|bot| bot.platform.as_deref() == Some("Windows"))
    });
    leaves
}

#[derive(Clone, Debug)]
enum Expression {
    Leaf(usize),
    Not(Box<Self>),
    And(Box<Self>, Box<Self>),
    Or(Box<Self>, Box<Self>),
}

impl Expression {
    fn any() -> impl Strategy<Value = Self> {
        (0..WORLD.leaves.len()).prop_map(Self::Leaf).prop_recursive(3, 8, 2, |inner| {
            prop_oneof![
                inner.clone().prop_map(|a| Self::Not(a.into())),
                (inner.clone(), inner.clone()).prop_map(|(a, b)| Self::And(a.into(), b.into())),
                (inner.clone(), inner).prop_map(|(a, b)| Self::Or(a.into(), b.into())),
            ]
        })
    }

    fn text(&self) -> String {
        match self {
            Self::Leaf(at) => WORLD.leaves[*at].text.clone(),
            Self::Not(a) => format!("-({})", a.text()),
            Self::And(a, b) => format!("({} {})", a.text(), b.text()),
            Self::Or(a, b) => format!("({} OR {})", a.text(), b.text()),
        }
    }

    fn is_about_the_record(&self) -> bool {
        match self {
            Self::Leaf(at) => WORLD.leaves[*at].is_about_the_record,
            Self::Not(a) => a.is_about_the_record(),
            Self::And(a, b) | Self::Or(a, b) => a.is_about_the_record() && b.is_about_the_record(),
        }
    }

    fn holds(&self, change: &Change, record: &Record, grouping: Grouping) -> bool {
        let holds = |inner: &Self, record| inner.holds(change, record, grouping);
        match self {
            Self::Leaf(at) => WORLD.leaves[*at].matches.contains(&record.id),
            Self::Not(a) if grouping == Grouping::Records || a.is_about_the_record() => {
                !holds(a, record)
            }
            Self::Not(a) => !change.records.iter().any(|other| holds(a, other)),
            Self::And(a, b) => holds(a, record) && holds(b, record),
            Self::Or(a, b) => holds(a, record) || holds(b, record),
        }
    }
}

pub(super) fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn groupings() -> impl Strategy<Value = Grouping> {
    prop_oneof![Just(Grouping::Changes), Just(Grouping::Records)]
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_index_agrees_with_a_scan_on_every_page(expression in Expression::any(), grouping in groupings()) {
        let name = |change: &Change, record: &Record| {
            if grouping == Grouping::Records { record.id.clone() } else { change.id.to_string() }
        };
        let mut expected = BTreeSet::new();
        for change in &WORLD.changes {
            let matching = change.records.iter().filter(|record| expression.holds(change, record, grouping));
            expected.extend(matching.map(|record| name(change, record)));
        }

        let view = WORLD.archive.view().unwrap();
        let matches = view.index.find(&Query::parse(&expression.text(), &now()).unwrap(), grouping).unwrap();
        let (mut found, mut after) = (Vec::new(), None);
        loop {
            let page = matches.page(Sort::Relevance, after, 40).unwrap();
            found.extend(page.hits().unwrap().iter().map(|hit| name(&hit.change, hit.record())));
            after = page.next;
            if after.is_none() {
                break;
            }
        }
        found.sort();
        prop_assert_eq!(matches.count(), expected.len(), "{}", expression.text());
        prop_assert_eq!(found, Vec::from_iter(expected), "{}", expression.text());
    }
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn a_facet_counts_what_its_term_finds(expression in Expression::any(), grouping in groupings()) {
        let view = WORLD.archive.view().unwrap();
        let find = |text: &str| view.index.find(&Query::parse(text, &now()).unwrap(), grouping).unwrap();
        let wanted = Vec::from_iter(Facet::iter());
        // The values come from elsewhere, so that one that is left out is noticed too.
        let common = find("").facets(&wanted, "llvm", 3).unwrap();
        let facets = find(&expression.text()).facets(&wanted, "llvm", usize::MAX).unwrap();
        for facet in Facet::iter() {
            for FacetValue { value, .. } in facets.of(facet).iter().take(3).chain(common.of(facet)) {
                let count = facets.of(facet).iter().find(|found| found.value == *value).map_or(0, |found| found.count);
                let narrowed = format!("{} {}", expression.text(), facet.term(value));
                prop_assert_eq!(find(&narrowed).count(), count, "{}", narrowed);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn no_query_causes_a_panic(pieces in prop::collection::vec(prop_oneof![
        "[-\"()*: ,.#@/\\\\<>=\\[\\]{}“]{1,2}",
        "(OR|NOT|AND| :: |\\.\\.|operator|https://x/|r123|D123|7d|2026|9999-12-31|abc1234|a\\.c|é|大)",
        "(kind|is|path|date|pr|sha|test|author|tag|title|repo|added):",
        "\\PC{0,3}",
    ], 0..10)) {
        let text = pieces.concat();
        let terms = super::query::top_level_terms(&text);
        prop_assert!(terms.iter().all(|term| text.contains(term)));
        match Query::parse(&text, &now()) {
            Ok(query) => {
                let view = WORLD.archive.view().unwrap();
                for hit in view.index.find(&query, Grouping::Changes).unwrap().page(Sort::Newest, None, 1).unwrap().hits().unwrap() {
                    Snippet::new(hit.record(), &view.body(hit.record()).unwrap(), &query);
                }
                prop_assert!(!query.to_string().is_empty());
            }
            Err(error) => prop_assert!(error.to_string().starts_with(&error.message)),
        }
    }
}
