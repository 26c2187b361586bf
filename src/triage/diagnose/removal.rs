//! Finds the commit that took a name out of the tree, and the name that replaced it.
//!
//! A rename often takes several commits. Clang's `getLocStart` first got `getBeginLoc` beside it,
//! then had its uses ported, then was deprecated, and was deleted a month later. The last commit is
//! the one that breaks other people's builds, but only the port shows what to write instead. So the
//! answer names the deletion, and quotes lines of the port.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;
use regex::regex;

use super::context::{Answer, Candidate, Context};
use super::missing::MissingName;
use crate::change::{Flag, Status};
use crate::query::{Filter, NamePattern, Node, Scope};
use crate::record::diff::{self, FileDiff, Line};
use crate::record::{PathChange, PathStatus, Record};
use crate::words::{self, Pattern, TextField};
use crate::{project, text};

/// How many of the latest changes that removed a line with the name are read.
const MAX_READ: usize = 40;
const MAX_LISTED: usize = 3;
/// A shorter name, such as `size`, is declared in many classes.
const DISTINCTIVE_BYTES: usize = 10;

/// What one commit did to the missing name outside its tests.
struct Removal<'a> {
    candidate: &'a Candidate,
    commit: &'a Record,
    missing: &'a MissingName,
    /// How many more lines with the name the commit removes than it adds.
    net_lines: isize,
    removed_declarations: Vec<Declaration>,
    added_declarations: usize,
    /// Whether a file that has the name also names the class or namespace of the error.
    names_scope: bool,
    /// The header that has the missing name, if the commit deleted or moved it.
    header: Option<&'a PathChange>,
    /// For each word that takes the name's place, the old and new text of the lines where it does.
    replacements: BTreeMap<String, Vec<[String; 2]>>,
}

struct Declaration {
    path: String,
    line: String,
    /// Whether the diff shows it to be in the class or namespace of the error.
    is_in_scope: bool,
}

/// Lists first the commit that removed the declaration, and then commits that removed uses.
pub(super) fn find(
    context: &Context<'_>,
    missing: &MissingName,
    is_suspect: impl Fn(&Record) -> bool,
) -> Result<Vec<Answer>> {
    let Some(pattern) = Pattern::new(&missing.name, false) else { return Ok(Vec::new()) };
    let mut alternatives = vec![Node::words(Scope::Only(TextField::Removed), pattern)];
    if words::is_file_name(&missing.name) {
        alternatives.push(Node::Filter(Filter::Path(NamePattern::Exact(missing.name.clone()))));
    }
    let landed = Node::All(vec![Node::Any(alternatives), Node::Filter(Filter::is(Flag::Landed))]);
    let candidates = context.load(context.search(landed)?.latest(Timestamp::MAX, MAX_READ)?)?;
    let commits = candidates.iter().flat_map(|it| it.commits_on_main().map(move |c| (it, c)));
    let suspects = Vec::from_iter(commits.filter(|(_, commit)| is_suspect(commit)));
    let read = |(candidate, commit)| Removal::read(context, candidate, commit, missing);
    let mut removals = suspects.into_par_iter().map(read).collect::<Result<Vec<_>>>()?;
    removals.retain(|removal| removal.net_lines > 0 || removal.header.is_some());
    removals.sort_by_key(|it| {
        let is_in_scope = it.declaration().map(|declaration| declaration.is_in_scope);
        let is_rename = it.replacement().is_some();
        Reverse((!it.is_reverted(), it.header.is_some(), is_in_scope, is_rename, it.commit.date))
    });

    let largest_port = removals.iter().max_by_key(|it| it.replacement().map(|(_, all)| all.len()));
    let answers = removals.iter().take(MAX_LISTED).enumerate().map(|(rank, removal)| {
        let port = largest_port.filter(|_| rank == 0 && removal.replacement().is_none());
        let answer = removal.answer(port.unwrap_or(removal));
        Answer { likely: rank == 0 && removal.is_convincing(), ..answer }
    });
    Ok(answers.collect())
}

impl<'a> Removal<'a> {
    fn read(
        context: &Context<'_>,
        candidate: &'a Candidate,
        commit: &'a Record,
        missing: &'a MissingName,
    ) -> Result<Self> {
        let header = commit.paths.iter().find(|path| {
            let deleted = (path.status == PathStatus::Removed).then_some(&path.path);
            let old_path = path.renamed_from.as_ref().or(deleted);
            old_path.is_some_and(|old| text::file_name(old) == missing.name)
        });
        let mut removal = Self {
            candidate,
            commit,
            missing,
            net_lines: 0,
            removed_declarations: Vec::new(),
            added_declarations: 0,
            names_scope: false,
            header,
            replacements: BTreeMap::new(),
        };
        let index = &context.view.index;
        for file in index.diffs_of(index.record_address(commit)?) {
            context.view.check_budget()?;
            let file = file?;
            if file.hunks.contains(&missing.name) && !project::is_test(&file.change.path) {
                removal.read_file(&file);
            }
        }
        Ok(removal)
    }

    fn read_file(&mut self, file: &FileDiff) {
        let MissingName { name, scope } = self.missing;
        let has_scope = |text: &str| scope.as_ref().is_some_and(|scope| has_word(text, scope));
        self.names_scope |= has_scope(&file.hunks) || has_scope(&file.change.path);
        let mut hunk_function = "";
        // These are the lines with the name that were removed since the last line of context.
        let mut removed = Vec::new();
        for line in diff::lines(&file.hunks) {
            match line {
                Line::Header(header) => {
                    hunk_function = header.function;
                    removed.clear();
                }
                Line::Context(_) => removed.clear(),
                Line::Removed(line) if has_word(line, name) => {
                    let line = line.trim();
                    self.net_lines += 1;
                    removed.push(line);
                    let is_qualified = |scope| line.contains(&format!("{scope}::{name}"));
                    self.removed_declarations.extend(declares(line, name).then(|| Declaration {
                        path: file.change.path.clone(),
                        line: line.to_owned(),
                        is_in_scope: has_scope(hunk_function) || scope.iter().any(is_qualified),
                    }));
                }
                Line::Removed(_) => {}
                Line::Added(line) => {
                    self.net_lines -= isize::from(has_word(line, name));
                    self.added_declarations += usize::from(declares(line.trim(), name));
                    self.match_replacement(&mut removed, line.trim());
                }
            }
        }
    }

    /// Takes from `removed` a line that starts like `added`, but for a new word in the name's place.
    fn match_replacement(&mut self, removed: &mut Vec<&str>, added: &str) {
        /// A longer run of removed lines is a rewrite, and would be slow to compare.
        const MAX_COMPARED: usize = 32;
        let name = &*self.missing.name;
        let new_word = |old: &str| {
            let (before, after) = old.split_once(name)?;
            let rest = added.strip_prefix(before)?;
            let after_word = rest.trim_start_matches(|c| is_in_word(c) || name.contains(c));
            let word = rest.strip_suffix(after_word).filter(|it| !it.is_empty() && *it != name)?;
            (after_word.chars().next() == after.chars().next()).then_some(word)
        };
        let mut compared = removed.iter().take(MAX_COMPARED).enumerate();
        if let Some((at, word)) = compared.find_map(|(at, old)| Some((at, new_word(old)?))) {
            let lines = [removed.remove(at), added].map(str::to_owned);
            self.replacements.entry(word.to_owned()).or_default().push(lines);
        }
    }

    fn is_reverted(&self) -> bool {
        self.candidate.change.status == Some(Status::Reverted)
    }

    /// The removed declaration that best fits the error. A commit that adds half as many
    /// declarations as it removes has only moved or rewritten them.
    fn declaration(&self) -> Option<&Declaration> {
        let removed = &self.removed_declarations;
        let best = removed.iter().min_by_key(|it| !it.is_in_scope);
        best.filter(|_| removed.len() > 2 * self.added_declarations)
    }

    /// The word that most often takes the name's place, if it does so in a quarter of the lines.
    fn replacement(&self) -> Option<(&String, &Vec<[String; 2]>)> {
        let commonest = self.replacements.iter().max_by_key(|(_, lines)| lines.len());
        commonest.filter(|(_, lines)| 4 * lines.len() as isize >= self.net_lines)
    }

    fn is_convincing(&self) -> bool {
        let is_same_name = self.names_scope || self.missing.name.len() >= DISTINCTIVE_BYTES;
        !self.is_reverted()
            && (self.header.is_some() || self.declaration().is_some() && is_same_name)
    }

    /// Shows the replacement that `port` made, which may be this commit or another.
    fn answer(&self, port: &Self) -> Answer {
        let (name, mut lines) = (&self.missing.name, Vec::new());
        let mut evidence = vec![match (self.header, self.declaration()) {
            (Some(PathChange { renamed_from: Some(old), path, .. }), _) => {
                format!("it moves {old} to {path}")
            }
            (Some(header), _) => format!("it deletes {}", header.path),
            (None, Some(Declaration { path, line, .. })) => {
                lines.push(format!("-{line}"));
                format!("it removes {name} from {path}")
            }
            (None, None) => {
                format!("it removes {} of {name}", text::counted(self.net_lines as usize, "use"))
            }
        }];
        if let Some((word, replaced)) = port.replacement() {
            let mut count = text::counted(replaced.len(), "line");
            if port.candidate.number != self.candidate.number {
                count += &format!(" of {}", port.candidate.change.id.short());
            }
            evidence.push(format!("{word} takes its place in {count}"));
            // The clearest example is a line in which nothing else changed.
            let example = replaced.iter().min_by_key(|[old, new]| old.replace(name, word) != *new);
            if let Some([old, new]) = example {
                lines.extend([format!("-{old}"), format!("+{new}")]);
            }
            lines.dedup();
        }
        Answer { commit: Some(self.commit.clone()), lines, ..self.candidate.guess(evidence) }
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The text before and after each occurrence of `word` that is not part of a longer word.
fn around_word<'a>(line: &'a str, word: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let sides = line.match_indices(word).map(|(at, _)| (&line[..at], &line[at + word.len()..]));
    sides.filter(|(before, after)| !before.ends_with(is_in_word) && !after.starts_with(is_in_word))
}

fn has_word(line: &str, word: &str) -> bool {
    around_word(line, word).next().is_some()
}

/// Whether `line` declares `name`: after a type, as an enumerator, or as the string of an option.
fn declares(line: &str, name: &str) -> bool {
    // A macro such as `LLVM_ATTRIBUTE_DEPRECATED(` may wrap the declaration.
    let return_type = regex!(r"^(?:[A-Z_]+\()?(?:[\w:<>,\[\]]+ +[*&]*)+(?:\w+::)*$");
    let statement = regex!(r"^(return|else|case|new|delete|throw|using namespace) ");
    around_word(line, name).any(|(before, after)| {
        let is_string = before.ends_with('"') && after.starts_with(['"', '=']);
        let is_enumerator = before.is_empty() && (after == "," || after.starts_with(" = "));
        let follows_type = return_type.is_match(before) && !before.trim_end().ends_with(',');
        is_string || is_enumerator || follows_type && !statement.is_match(before)
    })
}
