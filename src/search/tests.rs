//! Random queries on the index, checked against a plain scan of the records.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use jiff::{SignedDuration, ZonedDateTime};
use proptest::prelude::*;
use strum::IntoEnumIterator;
use tempfile::TempDir;

use super::snippet::UNREDACTED;
use super::{Budget, FacetValue, Hit};
use crate::archive::{Archive, Intake};
use crate::change::{Change, ChangeId, Flag};
use crate::mail::split;
use crate::query::{Facet, Grouping, Node, Query, Scope, Sort, top_level_terms};
use crate::raw::RawItem;
use crate::record::diff::{self, Line};
use crate::record::{Body, Kind, Record, quote};
use crate::testing::seeded;
use crate::words::{Pattern, TextField};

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

/// Makes the small archive of these tests take the parallel paths that a large one takes.
struct AlwaysParallel;

impl Budget for AlwaysParallel {
    fn parallel_threshold(&self) -> usize {
        64
    }
}

fn now() -> ZonedDateTime {
    "2026-03-07T12:00[UTC]".parse().unwrap()
}

/// The sample, shuffled and in several commits, so that the index has merged segments and deletions.
static WORLD: LazyLock<World> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let mut mails: Vec<_> =
        split::split(crate::sample::mbox().as_bytes(), None).map(Result::unwrap).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut mails);
    for batch in mails.chunks(45) {
        let mut intake = Intake::new(folder.path());
        batch.iter().for_each(|mail| intake.push(mail.clone()).unwrap());
        intake.finish().unwrap();
    }
    let archive = Archive::open(folder.path()).unwrap();
    let view = archive.view().unwrap();
    let changes: Vec<Change> =
        view.index.changes().map(|at| view.index.change_at(at).unwrap()).collect();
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

    fn has_text(&self, has: impl Fn(&str, TextField) -> bool) -> bool {
        let Self { change, record, body } = self;
        let (new, quoted) = if record.is_discussion() {
            quote::separate(&body.text)
        } else {
            (body.text.clone(), String::new())
        };
        let own_title =
            if matches!(record.kind, Kind::Commit | Kind::Message) { &*record.title } else { "" };
        let has_own_paths =
            (!record.is_generated() || record.has_diff) && record.kind != Kind::Inline;
        let is_log = record.is_generated() || record.kind == Kind::Run;
        let (in_prose, has) =
            (|text: &str| has(text, TextField::Prose), |text: &str| has(text, TextField::Added));
        [&*change.title, own_title].into_iter().any(in_prose)
            || if is_log { has(&new) } else { in_prose(&new) }
            || [&*quoted, &body.hunk].into_iter().any(has)
            || body.patches.iter().any(|patch| in_prose(&patch.title) || in_prose(&patch.message))
            || has_own_paths && record.touched().any(has)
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
        let pattern = if words.starts_with('"') { pattern } else { pattern.inflected() };
        move |text: &str, place| !pattern.find(text, place).is_empty()
    };
    for words in [
        "the",
        "fold",
        "\"fold\"",
        "fixes",
        "KnownBits",
        "smallvector",
        "vector*",
        "\"for the\"",
        "\"tests passed\"",
        "SLPVectorizer.cpp",
        "i32",
    ] {
        let has = finder(words);
        leaf(words.to_owned(), false, &|one| one.has_text(&has));
    }
    for pattern in
        [r"Known\w*\(", r"(?i)^\s*; check-next", r"\bi(32|64) %\w+", r"fold(s|ed)? ", r"\d{4}$"]
    {
        let regex = regex::Regex::new(pattern).unwrap();
        let has = |text: &str, _| text.lines().any(|line| regex.is_match(line));
        leaf(format!("re:\"{pattern}\""), false, &|one| one.has_text(has));
    }
    leaf("added:re:\"CHECK-[A-Z]+:\"".into(), false, &|one| {
        one.diff_lines().any(|line| matches!(line, Line::Added(text) if text.contains("CHECK-")))
    });
    let author = scanned.iter().find_map(|one| one.change.author.login.clone()).unwrap();
    let sightings = scanned.iter().flat_map(|one| one.change.identities());
    let own = sightings.filter(|person| person.login.as_ref() == Some(&author));
    let handles = BTreeSet::from_iter(own.filter_map(|person| person.name).chain([author.clone()]));
    let is_theirs =
        |one: &Scanned<'_>| one.change.author.handle().is_some_and(|it| handles.contains(it));
    let has_login = finder(&author);
    leaf(format!("author:{author}"), true, &is_theirs);
    leaf(format!("(\"{author}\" OR author:{author})"), false, &|one| {
        is_theirs(one) || one.has_text(&has_login)
    });
    let (check, ret, error, revert) =
        (finder("CHECK"), finder("return"), finder("error"), finder("revert"));
    leaf("added:CHECK".into(), false, &|one| {
        one.diff_lines()
            .any(|line| matches!(line, Line::Added(text) if check(text, TextField::Added)))
    });
    leaf("removed:return".into(), false, &|one| {
        one.diff_lines()
            .any(|line| matches!(line, Line::Removed(text) if ret(text, TextField::Removed)))
    });
    leaf("log:error".into(), false, &|one| {
        one.record.is_generated() && error(&one.body.text, TextField::Log)
    });
    leaf("title:revert".into(), false, &|one| revert(&one.change.title, TextField::Title));
    for kind in [Kind::Commit, Kind::Inline, Kind::Bot, Kind::Pr] {
        leaf(format!("kind:{}", kind.name()), true, &|one| one.record.kind == kind);
    }
    for wanted in [Flag::Landed, Flag::Open, Flag::Approved, Flag::Stacked] {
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

    fn scan(&self, grouping: Grouping) -> impl Iterator<Item = (&Change, &Record)> {
        let all =
            WORLD.changes.iter().flat_map(|it| it.records.iter().map(move |record| (it, record)));
        all.filter(move |(change, record)| self.holds(change, record, grouping))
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

fn groupings() -> impl Strategy<Value = Grouping> {
    prop_oneof![Just(Grouping::Changes), Just(Grouping::Records)]
}

#[test]
fn a_path_beside_any_other_term_agrees_with_a_scan() {
    let view = WORLD.archive.view().unwrap().within(&AlwaysParallel);
    let leaves = || (0..WORLD.leaves.len()).map(Expression::Leaf);
    for path in leaves().filter(|leaf| leaf.text().starts_with("path:")) {
        for both in leaves().map(|other| Expression::And(path.clone().into(), other.into())) {
            let query = Query::parse(&both.text(), &now()).unwrap();
            let matches = view.find(&query, Grouping::Records).unwrap();
            let hits = matches.page(Sort::Newest, None, usize::MAX).unwrap().hits(|it| it).unwrap();
            let found = BTreeSet::from_iter(hits.iter().map(|hit| &hit.record().id));
            let scanned = both.scan(Grouping::Records).map(|(_, record)| &record.id);
            assert_eq!(found, scanned.collect(), "{}", both.text());
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_index_agrees_with_a_scan_on_every_page(
        expression in Expression::any(),
        grouping in groupings(),
        sort in prop::sample::select(&[Sort::Relevance, Sort::Newest, Sort::Oldest]),
        limit in 3..40_usize,
    ) {
        let name = |change: &Change, record: &Record| {
            if grouping == Grouping::Records { record.id.clone() } else { change.id.to_string() }
        };
        let rank = |record: &Record| match (sort, record.date.map(|date| date.as_second())) {
            (Sort::Relevance, _) => 0,
            (_, None) => i64::MAX,
            (Sort::Newest, Some(second)) => -second,
            (Sort::Oldest, Some(second)) => second,
        };
        let mut expected = BTreeMap::new();
        for (change, record) in expression.scan(grouping) {
            let best = expected.entry(name(change, record)).or_insert(i64::MAX);
            *best = rank(record).min(*best);
        }

        let view = WORLD.archive.view().unwrap().within(&AlwaysParallel);
        let matches = view.find(&Query::parse(&expression.text(), &now()).unwrap(), grouping).unwrap();
        let (mut hits, mut after) = (Vec::<Hit>::new(), None);
        loop {
            let page = matches.page(sort, after, limit).unwrap();
            hits.extend(page.hits(|it| it).unwrap());
            after = page.next;
            if after.is_none() {
                break;
            }
        }
        let at_once = matches.page(sort, None, usize::MAX).unwrap().hits(|it| it).unwrap();
        prop_assert!(hits.iter().map(Hit::record).eq(at_once.iter().map(Hit::record)), "{}", expression.text());
        prop_assert!(hits.is_sorted_by_key(|hit| rank(hit.record())), "{}", expression.text());
        prop_assert!(hits.iter().all(|hit| expression.holds(&hit.change, hit.record(), grouping)));
        let mut found = Vec::from_iter(hits.iter().map(|hit| (name(&hit.change, hit.record()), rank(hit.record()))));
        found.sort();
        prop_assert_eq!(matches.count().unwrap(), expected.len(), "{}", expression.text());
        prop_assert_eq!(found, Vec::from_iter(expected), "{}", expression.text());
    }

    #[test]
    fn snippets_are_those_that_reading_every_text_gives(expression in Expression::any(), grouping in groupings()) {
        let (view, query) = (WORLD.archive.view().unwrap(), Query::parse(&expression.text(), &now()).unwrap());
        let mut matches = view.find(&query, grouping).unwrap();
        let hits = matches.page(Sort::Relevance, None, 100).unwrap().hits(|it| it).unwrap();
        let guided = matches.snippets(&hits, &query, UNREDACTED, |_| true).unwrap();
        matches.words = None;
        prop_assert_eq!(guided, matches.snippets(&hits, &query, UNREDACTED, |_| true).unwrap(), "{}", expression.text());
    }

    #[test]
    fn the_changes_around_a_time_agree_with_a_scan(expression in Expression::any(), hours in 0..24 * 9_i64, most in 1..9_usize) {
        let when = now().timestamp() - SignedDuration::from_hours(hours);
        let view = WORLD.archive.view().unwrap().within(&AlwaysParallel);
        let matches = view.find(&Query::parse(&expression.text(), &now()).unwrap(), Grouping::Changes).unwrap();
        let dated = Vec::from_iter(expression.scan(Grouping::Changes).filter_map(|(change, it)| Some((&change.id, it.date?))));
        let dates = dated.iter().map(|&(_, date)| date);
        prop_assert_eq!(matches.period().unwrap(), dates.clone().min().zip(dates.max()));

        for (numbers, may_be_later) in [(matches.nearest(Some(when), most), true), (matches.latest(when, most), false)] {
            let distance = |id: &ChangeId| {
                let own = dated.iter().filter(|(own, date)| *own == id && (may_be_later || *date < when));
                own.map(|(_, date)| when.duration_since(*date).abs()).min()
            };
            let mut expected = Vec::from_iter(WORLD.changes.iter().filter_map(|it| distance(&it.id)));
            expected.sort();
            expected.truncate(most);
            let found = view.changes(numbers.unwrap()).unwrap();
            // An undated record is the furthest of all.
            prop_assert_eq!(Vec::from_iter(found.iter().filter_map(|it| distance(&it.id))), expected);
        }
    }

    #[test]
    fn facets_agree_with_a_scan(expression in Expression::any(), grouping in groupings()) {
        let mut expected = BTreeMap::<(Facet, String), BTreeSet<String>>::new();
        for (change, record) in expression.scan(grouping) {
            let result = if grouping == Grouping::Records { record.id.clone() } else { change.id.to_string() };
            let values = [(Facet::Kind, record.kind.name().to_owned())].into_iter()
                .chain(change.status.map(|status| (Facet::Status, status.name().to_owned())))
                .chain(record.lists.iter().map(|list| (Facet::List, list.clone())))
                .chain(record.date.map(|date| (Facet::Day, date.strftime("%F").to_string())));
            values.for_each(|value| _ = expected.entry(value).or_default().insert(result.clone()));
        }
        let expected = BTreeMap::from_iter(expected.into_iter().map(|(value, results)| (value, results.len())));

        let (view, wanted) = (WORLD.archive.view().unwrap().within(&AlwaysParallel), [Facet::Kind, Facet::Status, Facet::List, Facet::Day]);
        let matches = view.find(&Query::parse(&expression.text(), &now()).unwrap(), grouping).unwrap();
        let facets = matches.facets(&wanted, "", usize::MAX).unwrap();
        let counted = wanted.into_iter().flat_map(|facet| {
            facets.of(facet).iter().map(move |found| ((facet, found.value.clone()), found.count))
        });
        prop_assert_eq!(BTreeMap::from_iter(counted), expected, "{}", expression.text());
    }
}

proptest! {
    #![proptest_config(seeded(50))]

    #[test]
    fn a_facet_counts_what_its_term_finds(expression in Expression::any(), grouping in groupings(), is_brief: bool) {
        let view = WORLD.archive.view().unwrap().within(&AlwaysParallel);
        let find = |text: &str| view.find(&Query::parse(text, &now()).unwrap(), grouping).unwrap();
        let (last, directory) = if is_brief { (Facet::Directory, "") } else { (Facet::Failure, "llvm") };
        let wanted = Vec::from_iter(Facet::iter().filter(|&facet| facet <= last));
        // The values come from elsewhere, so that one that is left out is noticed too.
        let common = find("").facets(&wanted, directory, 3).unwrap();
        let facets = find(&expression.text()).facets(&wanted, directory, usize::MAX).unwrap();
        for facet in Facet::iter() {
            for FacetValue { value, .. } in facets.of(facet).iter().take(3).chain(common.of(facet)) {
                let count = facets.of(facet).iter().find(|found| found.value == *value).map_or(0, |found| found.count);
                let narrowed = format!("{} {}", expression.text(), facet.term(value));
                prop_assert_eq!(find(&narrowed).count().unwrap(), count, "{}", narrowed);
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
        "(kind|is|path|date|pr|sha|test|author|tag|title|repo|added|re):",
        "\\PC{0,3}",
    ], 0..10)) {
        let text = pieces.concat();
        let terms = top_level_terms(&text);
        prop_assert!(terms.iter().all(|term| text.contains(term)));
        match Query::parse(&text, &now()) {
            Ok(query) => {
                let view = WORLD.archive.view().unwrap().within(&AlwaysParallel);
                let matches = view.find(&query, Grouping::Changes).unwrap();
                let hits = matches.page(Sort::Newest, None, 1).unwrap().hits(|it| it).unwrap();
                matches.snippets(&hits, &query, UNREDACTED, |_| true).unwrap();
                prop_assert!(!query.to_string().is_empty());
            }
            Err(error) => prop_assert!(error.to_string().starts_with(&error.message)),
        }
    }
}

/// Texts of identifiers in every style, from pieces so few that those overlap in every way.
fn identifiers(most_pieces: usize, count: usize) -> impl Strategy<Value = Vec<String>> {
    const PIECES: &str = "(get|Get|GET|value|Value|values|type|Type|x|64|_| |\\.)";
    let one = proptest::string::string_regex(&format!("{PIECES}{{1,{most_pieces}}}")).unwrap();
    prop::collection::vec(one, 1..count)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_index_finds_the_words_that_a_scan_does(texts in identifiers(8, 400), queries in identifiers(4, 40)) {
        let folder = TempDir::new().unwrap();
        let mut intake = Intake::new(folder.path());
        for (nth, text) in texts.iter().enumerate() {
            let mail = format!("From: ada@example.org\nMessage-ID: <{nth}@example.org>\nSubject: n{nth}n\n\n{text}\n");
            intake.push(RawItem { bytes: mail.into(), ..RawItem::default() }).unwrap();
        }
        intake.finish().unwrap();
        let archive = Archive::open(folder.path()).unwrap();
        let view = archive.view().unwrap();
        let patterns = queries.iter().flat_map(|text| [false, true].map(|is| Pattern::new(text, is)));
        for pattern in patterns.flatten() {
            let query = Node::words(Scope::Only(TextField::Prose), pattern.clone()).into();
            let numbers = view.find(&query, Grouping::Changes).unwrap().change_numbers();
            let found = BTreeSet::from_iter(view.changes(numbers).unwrap().into_iter().map(|it| it.title));
            let mails = texts.iter().enumerate().map(|(nth, text)| (format!("n{nth}n"), text));
            let has_it = |text: &str| !pattern.find(text, TextField::Prose).is_empty();
            let scanned = mails.filter(|(title, text)| has_it(title) || has_it(text)).map(|(title, _)| title);
            prop_assert_eq!(found, BTreeSet::from_iter(scanned), "{}", pattern);
        }
    }
}
