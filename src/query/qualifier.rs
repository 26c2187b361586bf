//! The table of qualifiers. The parser, `--help` and completion read it, and a test checks that
//! `docs/queries.md` has the same table.

use strum::VariantNames;

use super::value::{self, Read, Value, ValueError};
use super::{Attribute, Role, nearest};
use crate::change::{Flag, Status};
use crate::record::Kind;
use crate::record::bot::{Outcome, Tool};
use crate::words::TextField;

pub struct Qualifier {
    pub name: &'static str,
    /// What it matches, in Markdown.
    pub help: &'static str,
    pub values: Values,
    pub(super) meaning: Meaning,
    /// Its names in other tools, each with what must go before the value here. Using one is an
    /// error that suggests this qualifier.
    pub(super) elsewhere: &'static [(&'static str, &'static str)],
    /// Other guesses at its name. They are searched for as text, with a note.
    pub(super) guesses: &'static [&'static str],
    /// Pasted prose often has this word before a colon. So it is a qualifier only if a value
    /// follows, and a similar word is not taken for a typo.
    pub(super) is_also_a_word: bool,
}

/// The values that a qualifier takes, for completion and for hints.
#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Free,
    Fixed(&'static [&'static [&'static str]]),
    Indexed(Attribute),
    People(Role),
    Paths,
    Releases,
}

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    /// Words, or a regex, in one place.
    Text(TextField),
    Regex,
    /// A filter. Several values, with commas between them, mean any of them.
    Filter(Filtering),
}

#[derive(Clone, Copy)]
pub(super) enum Filtering {
    Name(Attribute),
    Person(Role),
    With(fn(&Value<'_>) -> Read),
}

pub static QUALIFIERS: &[Qualifier] = &[
    fixed("kind", Attribute::Kind, &[Kind::VARIANTS])
        .help("What the record is; `pr` is the opening of a pull request")
        .elsewhere(&[("type", "")]),
    fixed("status", Attribute::Status, &[Status::VARIANTS])
        .help("Where the change stands now")
        .elsewhere(&[("state", "")]),
    read_by("is", value::is, Values::Fixed(&[Flag::VARIANTS, value::RECORD_FLAGS]))
        .help("What is true of the change, or who wrote the record"),
    person("author", Role::Author)
        .help("Who wrote the change: a login, a whole name or an address")
        .guesses(&["user", "owner", "committer"]),
    person("by", Role::By)
        .help("Who caused the record")
        .elsewhere(&[("from", ""), ("commenter", "")]),
    person("reviewer", Role::Reviewer)
        .help("Who reviewed or commented on it with more than a ping or a `cc`, or is named after `Reviewed By:`")
        .guesses(&["reviewed-by", "reviewedby", "approved-by", "approver"]),
    person("waiting", Role::Waiting)
        .help("The change is open, and the next move is that person's")
        .guesses(&["review-requested", "attention"])
        .also_a_word(),
    person("mentioned", Role::Mentioned)
        .help("The change is open, and names that person without asking for anything. It holds until they write there")
        .guesses(&["mentions"])
        .also_a_word(),
    read_by("idle", value::idle, Values::Free)
        .help("No person has acted on the change for that long: `12h`, `14d` or `2w`")
        .also_a_word(),
    read_by("path", value::path, Values::Paths)
        .help("A directory, file, file name or glob. If nothing lies at that path from the root, paths that end in it: `path:InstCombine`")
        .elsewhere(&[("file", ""), ("dir", ""), ("directory", "")])
        .guesses(&["filename"]),
    read_by("follow", value::follow, Values::Paths)
        .help("As `path:`, and the earlier and later names of that file or directory")
        .also_a_word(),
    name("list", Attribute::List).help("The mailing list"),
    read_by("repo", value::repo, Values::Indexed(Attribute::Repo)).help("The repository"),
    name("project", Attribute::Project).help("The top directory"),
    read_by("tag", value::tag, Values::Indexed(Attribute::Tag))
        .help("A bracketed tag of the title")
        .elsewhere(&[("label", "")]),
    name("branch", Attribute::Branch).help("A branch that the change was pushed to"),
    read_by("release", value::release, Values::Releases)
        .help("The change is in that release: it was on main when the branch was cut, or was backported, and is not reverted there. `22.x`, `3.6` or a whole branch name")
        .also_a_word(),
    read_by("base", value::base, Values::Releases)
        .help("The pull request is for that release, going by its list, its title and what it picks")
        .also_a_word(),
    read_by("pr", value::pr, Values::Free).help("A pull request's number or URL"),
    read_by("sha", value::sha, Values::Free)
        .help("7 to 40 digits of a sha")
        .elsewhere(&[("commit", ""), ("hash", "")]),
    read_by("date", value::date, Values::Free)
        .help("`2026-02-02`, `2026-02`, `2026`, `A..B`, `>=A`, `<A`, `today`, `yesterday`, `12h`, `7d` or `2w`. Days are UTC")
        .elsewhere(&[("since", ">="), ("after", ">"), ("before", "<"), ("until", "<=")]),
    text("title", TextField::Title).help("Words in the title").elsewhere(&[("subject", "")]),
    text("added", TextField::Added).help("Words in added lines"),
    text("removed", TextField::Removed).help("Words in removed lines"),
    text("function", TextField::Function).help("Words in the name of a function that the diff changes. Pushes that were replaced do not count"),
    text("log", TextField::Log).help("Words in generated text"),
    row("re", Meaning::Regex, Values::Free)
        .help("A regular expression, within one line")
        .guesses(&["regex", "regexp"])
        .also_a_word(),
    fixed("bot", Attribute::Bot, &[Tool::VARIANTS]).help("The kind of bot"),
    fixed("result", Attribute::Result, &[Outcome::VARIANTS]).help("A bot's result, as first reported"),
    name("platform", Attribute::Platform).help("Where a check ran, such as `linux` or `windows`"),
    name("builder", Attribute::Builder).help("A buildbot"),
    read_by("test", value::test, Values::Indexed(Attribute::Test))
        .help("A failed test or build target: its name, its path, or whole parts of either end"),
    name("failure", Attribute::Failure)
        .help("A crash by its signature, as `failures` prints it, or a test or target that failed without one")
        .also_a_word(),
];

const fn row(name: &'static str, meaning: Meaning, values: Values) -> Qualifier {
    Qualifier {
        name,
        help: "",
        values,
        meaning,
        elsewhere: &[],
        guesses: &[],
        is_also_a_word: false,
    }
}

const fn text(name: &'static str, text_field: TextField) -> Qualifier {
    row(name, Meaning::Text(text_field), Values::Free)
}

const fn name(name: &'static str, attribute: Attribute) -> Qualifier {
    row(name, Meaning::Filter(Filtering::Name(attribute)), Values::Indexed(attribute))
}

const fn fixed(
    name: &'static str,
    attribute: Attribute,
    values: &'static [&'static [&'static str]],
) -> Qualifier {
    row(name, Meaning::Filter(Filtering::Name(attribute)), Values::Fixed(values))
}

const fn person(name: &'static str, role: Role) -> Qualifier {
    row(name, Meaning::Filter(Filtering::Person(role)), Values::People(role))
}

const fn read_by(name: &'static str, read: fn(&Value<'_>) -> Read, values: Values) -> Qualifier {
    row(name, Meaning::Filter(Filtering::With(read)), values)
}

impl Qualifier {
    const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    const fn elsewhere(self, elsewhere: &'static [(&'static str, &'static str)]) -> Self {
        Self { elsewhere, ..self }
    }

    const fn guesses(self, guesses: &'static [&'static str]) -> Self {
        Self { guesses, ..self }
    }

    const fn also_a_word(self) -> Self {
        Self { is_also_a_word: true, ..self }
    }

    /// In any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        QUALIFIERS.iter().find(|qualifier| qualifier.name.eq_ignore_ascii_case(name))
    }

    /// Empty if it takes any value.
    pub fn fixed_values(&self) -> Vec<&'static str> {
        if let Values::Fixed(values) = self.values { values.concat() } else { Vec::new() }
    }

    pub(super) fn read(&self, filtering: Filtering, value: Value<'_>) -> Read {
        let value = match self.values {
            Values::Fixed(_) => Value { text: self.fixed_value(value.text)?, ..value },
            _ => value,
        };
        match filtering {
            Filtering::Name(attribute) => value.name(attribute),
            Filtering::Person(role) => value.person(role),
            Filtering::With(read) => read(&value),
        }
    }

    fn fixed_value(&self, typed: &str) -> Result<&'static str, ValueError> {
        let fixed = self.fixed_values();
        let lower = typed.to_lowercase().replace("unrecognized", "unrecognised");
        let find = |is_it: &dyn Fn(&str) -> bool| fixed.iter().copied().find(|known| is_it(known));
        find(&|known| known == lower).ok_or_else(|| {
            let meant = find(&|known| (known, &*lower) == ("landed", "merged"))
                .or_else(|| nearest(typed, fixed.iter().copied()))
                .or_else(|| find(&|known| known.starts_with(&lower) || lower.starts_with(known)));
            let message =
                format!("{}: has no value \"{typed}\"; it takes {}", self.name, fixed.join(", "));
            ValueError(message, meant.map(str::to_owned))
        })
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;
    use crate::query::Facet;

    #[test]
    fn the_manual_has_this_table() {
        let row = |qualifier: &Qualifier| {
            let values = qualifier.fixed_values().join("`, `");
            let values = if values.is_empty() { values } else { format!(": `{values}`") };
            format!("| `{}:` | {}{values} |\n", qualifier.name, qualifier.help)
        };
        let table = format!("|---|---|\n{}\n", String::from_iter(QUALIFIERS.iter().map(row)));
        assert!(include_str!("../../docs/queries.md").contains(&table), "it should have\n{table}");
        assert!(QUALIFIERS.iter().all(|qualifier| !qualifier.help.is_empty()));
    }

    #[test]
    fn every_facet_has_a_qualifier() {
        assert!(Facet::iter().all(|facet| Qualifier::named(facet.qualifier()).is_some()));
    }
}
