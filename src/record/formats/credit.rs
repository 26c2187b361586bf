//! Finds the co-authors and reviewers that a commit message names, in a trailer such as
//! `Co-authored-by:` or in prose such as "Patch by Ada Moss".

use regex::regex;

use crate::mail::Person;
use crate::{project, text};

const MAX_PEOPLE: usize = 32;
/// Anything longer is a sentence and not a name.
const MAX_NAME_WORDS: usize = 4;

pub(super) fn find(log: &str) -> Vec<Person> {
    let credit = regex!(r"(?im)^co-authored-by:(.*)|(?-u:\b)patch(?:es)? (?:by|from):?\s+(.*)");
    let named = credit.captures_iter(log).flat_map(|found| match (found.get(1), found.get(2)) {
        (Some(trailer), _) => vec![Person::parse(trailer.as_str())],
        (_, prose) => in_prose(prose.map_or("", |prose| prose.as_str())),
    });
    named.filter(|person| person.handle().is_some()).take(MAX_PEOPLE).collect()
}

/// The people on the lines that start with one of `labels`, without groups and mailing lists.
pub(super) fn listed_after(labels: &[&str], log: &str) -> Vec<String> {
    let lists = log.lines().filter_map(|line| {
        labels.iter().find_map(|label| text::strip_prefix_any_case(line.trim_start(), label))
    });
    let written = lists.flat_map(|list| list.split(',')).flat_map(|part| part.split(" and "));
    let people = written.map(|one| Person::parse(one.trim_matches([' ', '@', '!', '.', '\r'])));
    let is_person = |handle: &String| {
        handle.starts_with(char::is_alphanumeric)
            && handle.split(' ').count() <= MAX_NAME_WORDS
            && !handle.contains("://")
            && !project::is_named_like_a_list(handle)
    };
    people.map(|person| person.label().to_owned()).filter(is_person).take(MAX_PEOPLE).collect()
}

/// Reads the names in `Ada Moss <ada@example.org> and Bo van Lind, with a test from me`.
fn in_prose(prose: &str) -> Vec<Person> {
    let person = regex!(
        r"(?x)^
        (?:\p{Lu}\.\ )*\p{Lu}[\p{L}'-]+
        (?:\ (?:(?:van|von|de|der|den|di|da|la|le|\p{Lu}\.)\ )*\p{Lu}[\p{L}'-]+)*
        (?:\ <[^<>]*>)?"
    );
    let (mut people, mut rest) = (Vec::new(), text::head(prose, 512).trim());
    while let Some(found) = person.find(rest) {
        people.push(Person::parse(found.as_str()));
        let after = &rest[found.end()..];
        let next = [", and ", " and ", " & "].iter().find_map(|and| after.strip_prefix(and));
        let after_comma = || after.strip_prefix(", ").filter(|_| after.contains(" and "));
        rest = next.or_else(after_comma).unwrap_or("");
    }
    // A single word is taken for a login or an address.
    if people.is_empty() && !rest.replace(" at ", "@").contains(' ') {
        people.push(Person::parse(rest.trim_end_matches(['!', '.']).trim_matches(['<', '>'])));
    }
    people
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_ends_where_the_prose_goes_on() {
        for (log, names) in [
            ("Patch by Zoë Bär, thanks!", "Zoë Bär"),
            ("Patch by Ada J. Moss (amoss). It spins.", "Ada J. Moss"),
            ("patch by Ada Moss, Bo van Lind and Ines Varga", "Ada Moss|Bo van Lind|Ines Varga"),
            ("Patch by: amoss!", "amoss"),
        ] {
            let found = super::find(log);
            assert_eq!(Vec::from_iter(found.iter().map(|it| it.label())).join("|"), names, "{log}");
        }
        assert_eq!(super::find("Take the patch from the other tree."), []);
    }
}
