//! Finds the commit that took a name out of the tree, and what took its place.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;

use super::case::{Answer, Case, Loaded};
use super::missing::Missing;
use crate::change::{Flag, Status};
use crate::query::{Filter, NamePattern, Node, Scope};
use crate::record::diff::{self, FileDiff, Line};
use crate::record::{PathStatus, Record};
use crate::words::{self, Pattern, TextField};
use crate::{project, text};

/// How many of the latest changes that removed a line with the name are read.
const MOST_READ: usize = 40;
const MOST_LISTED: usize = 3;

/// What one commit did to a name.
#[derive(Default)]
struct Removal {
    /// How many more lines with the name it removes than it adds.
    lines: isize,
    /// The same for lines that declare it, and for those of them that are in its owner.
    declarations: isize,
    in_owner: isize,
    /// The path and line of its most telling declaration.
    declaration: Option<(String, String)>,
    /// For each word that takes its place: in how many lines, and the old and new text of one.
    successors: BTreeMap<String, (usize, [String; 2])>,
}

/// The commit that removed its declaration comes first. Those that ported its uses follow.
pub(super) fn find(
    case: &Case<'_>,
    missing: &Missing,
    is_suspect: impl Fn(&Record) -> bool + Sync,
) -> Result<Vec<Answer>> {
    let Some(pattern) = Pattern::new(&missing.name, false) else { return Ok(Vec::new()) };
    let mut ways = vec![Node::words(Scope::Only(TextField::Removed), pattern)];
    let as_file = Filter::Path(NamePattern::Exact(missing.name.clone()));
    ways.extend(words::is_file_name(&missing.name).then_some(Node::Filter(as_file)));
    let matches =
        case.find(Node::All(vec![Node::Any(ways), Node::Filter(Filter::is(Flag::Landed))]))?;
    let changes = case.load(matches.latest(Timestamp::MAX, MOST_READ)?)?;
    let commits = changes.iter().flat_map(|loaded| {
        let on_main = |it: &&Record| it.branches.iter().any(|branch| project::is_main(branch));
        loaded.change.commits().filter(on_main).map(move |commit| (loaded, commit))
    });
    let commits = Vec::from_iter(commits.filter(|(_, commit)| is_suspect(commit)));
    let read = |(loaded, commit)| Ok((loaded, commit, Removal::of(case, loaded, commit, missing)?));
    let mut removals = commits.into_par_iter().map(read).collect::<Result<Vec<_>>>()?;
    removals.retain(|(.., removal)| removal.lines > 0);
    removals.sort_by_key(|(loaded, commit, it)| {
        let stands = loaded.change.status != Some(Status::Reverted);
        Reverse((
            stands,
            it.in_owner > 0,
            it.declarations > 0,
            it.successor().is_some(),
            commit.date,
        ))
    });

    // Often one commit ports the uses to the new name, and a later one removes the old.
    let best_port = removals.iter().filter_map(|(loaded, _, it)| Some((*loaded, it.successor()?)));
    let best_port = best_port.max_by_key(|(_, (_, lines, _))| *lines);
    let answer = |(place, (loaded, commit, removal)): (usize, &(&Loaded, &Record, Removal))| {
        let name = &missing.name;
        let mut answer =
            Answer { commit: Some((*commit).clone()), ..Answer::new(&loaded.change, Vec::new()) };
        match removal.declaration.as_ref().filter(|_| removal.declarations > 0) {
            Some((path, line)) => {
                answer.likely = place == 0 && loaded.change.status != Some(Status::Reverted);
                answer.evidence.push(format!("it removes {name} from {path}"));
                answer.lines.extend((!line.is_empty()).then(|| format!("-{line}")));
            }
            None => answer.evidence.push(format!(
                "it removes {}",
                text::counted(removal.lines as usize, "use") + " of " + name
            )),
        }
        let own = removal.successor().map(|successor| (*loaded, successor));
        if let Some((by, (new, lines, [old_line, new_line]))) =
            own.or(best_port.filter(|_| place == 0))
        {
            let elsewhere =
                (by.number != loaded.number).then(|| format!(" of {}", by.change.id.short()));
            let lines = text::counted(lines, "line") + &elsewhere.unwrap_or_default();
            answer.evidence.push(format!("{new} takes its place in {lines}"));
            answer.lines.extend([format!("-{old_line}"), format!("+{new_line}")]);
            answer.lines.dedup();
        }
        answer
    };
    Ok(removals.iter().take(MOST_LISTED).enumerate().map(answer).collect())
}

impl Removal {
    fn of(case: &Case<'_>, loaded: &Loaded, commit: &Record, missing: &Missing) -> Result<Self> {
        let (index, mut removal) = (&case.view.index, Self::default());
        for file in index.diffs_of(index.record_address(loaded.number, commit)?) {
            case.view.go_on()?;
            let file = file?;
            if file.hunks.contains(&missing.name) && !project::is_test(&file.change.path) {
                removal.add_file(&file, missing);
            }
        }
        let is_it = |path: &str| path.rsplit('/').next() == Some(&missing.name);
        for path in &commit.paths {
            let moved = path.renamed_from.as_ref().filter(|old| is_it(old));
            if let Some(old) = moved
                .or((path.status == PathStatus::Removed && is_it(&path.path)).then_some(&path.path))
            {
                let whither = moved.map(|_| format!(", and moves it to {}", path.path));
                let folder = old.rsplit_once('/').map_or("the root", |(folder, _)| folder);
                removal.declaration =
                    Some((folder.to_owned() + &whither.unwrap_or_default(), String::new()));
                (removal.lines, removal.declarations, removal.in_owner) = (1, 1, 1);
            }
        }
        Ok(removal)
    }

    fn add_file(&mut self, file: &FileDiff, Missing { name, owner }: &Missing) {
        let mut is_in_owner = false;
        // The lines with the name that were removed since the last line of context.
        let mut removed = Vec::new();
        for line in diff::lines(&file.hunks) {
            let (sign, text) = match line {
                Line::Header(header) => {
                    is_in_owner = owner.as_ref().is_some_and(|it| has_word(header.function, it));
                    removed.clear();
                    continue;
                }
                Line::Context(_) => {
                    removed.clear();
                    continue;
                }
                Line::Removed(text) => (1, text.trim()),
                Line::Added(text) => (-1, text.trim()),
            };
            if sign < 0 {
                self.note_successor(&mut removed, text, name);
            }
            if !has_word(text, name) {
                continue;
            }
            self.lines += sign;
            removed.extend((sign > 0).then_some(text));
            if declares(text, name) {
                let is_owners = is_in_owner
                    || owner.as_ref().is_some_and(|it| text.contains(&format!("{it}::{name}")));
                if sign > 0 && (self.declaration.is_none() || is_owners && self.in_owner <= 0) {
                    self.declaration = Some((file.change.path.clone(), text.to_owned()));
                }
                self.declarations += sign;
                self.in_owner += sign * isize::from(is_owners);
            }
        }
    }

    /// Looks among `removed` for the line that `added` is, with another word in the place of `name`.
    fn note_successor(&mut self, removed: &mut Vec<&str>, added: &str, name: &str) {
        /// A long run of removed lines is a rewrite, and no renaming.
        const NEAREST: usize = 32;
        let successor = |old: &str| {
            let (before, after) = old.split_once(name)?;
            let rest = added.strip_prefix(before)?;
            let is_in_name = |c: char| is_in_word(c) || name.contains(c);
            let new = &rest[..rest.find(|c| !is_in_name(c)).unwrap_or(rest.len())];
            let goes_on_alike = rest[new.len()..].chars().next() == after.chars().next();
            (!new.is_empty() && new != name && goes_on_alike).then_some(new)
        };
        let found = removed
            .iter()
            .take(NEAREST)
            .enumerate()
            .find_map(|(at, old)| Some((at, successor(old)?)));
        if let Some((at, new)) = found {
            let example = [removed.remove(at), added].map(str::to_owned);
            self.successors.entry(new.to_owned()).or_insert((0, example)).0 += 1;
        }
    }

    /// The word that most often takes the name's place, if it does so in a fair share of the lines.
    fn successor(&self) -> Option<(&str, usize, &[String; 2])> {
        let (word, (lines, example)) =
            self.successors.iter().max_by_key(|(_, (lines, _))| *lines)?;
        (4 * *lines as isize >= self.lines).then_some((word, *lines, example))
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn word_starts<'a>(line: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    line.match_indices(word).map(|(at, _)| at).filter(move |&at| {
        !line[..at].ends_with(is_in_word) && !line[at + word.len()..].starts_with(is_in_word)
    })
}

fn has_word(line: &str, word: &str) -> bool {
    word_starts(line, word).next().is_some()
}

/// Whether `name` follows a type, as in a declaration, or is all of a string, as an option's is.
fn declares(line: &str, name: &str) -> bool {
    let head = regex::regex!(r"^(?:[\w:<>,\[\]]+ +[*&]*)+(?:\w+::)*$");
    let is_statement = regex::regex!(r"^(return|else|case|new|delete|throw|using namespace) ");
    word_starts(line, name).any(|at| {
        let (before, after) = (&line[..at], &line[at + name.len()..]);
        let is_string = before.ends_with('"') && after.starts_with(['"', '=']);
        let is_enumerator = before.is_empty() && (after == "," || after.starts_with(" = "));
        let follows_type = head.is_match(before) && !before.trim_end().ends_with(',');
        is_string || is_enumerator || follows_type && !is_statement.is_match(before)
    })
}
