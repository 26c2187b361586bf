//! The people whom a log credits, in a trailer or in prose.

use regex::regex;

use crate::mail::Person;
use crate::{project, text};

const MOST: usize = 32;
/// In words. Anything longer is a sentence.
const LONGEST_NAME: usize = 4;

pub(super) fn find(log: &str) -> Vec<Person> {
    let credit = regex!(r"(?im)^co-authored-by:(.*)|(?-u:\b)patch(?:es)? (?:by|from):?\s+(.*)");
    let named = credit.captures_iter(log).flat_map(|found| match (found.get(1), found.get(2)) {
        (Some(trailer), _) => vec![Person::parse(trailer.as_str())],
        (_, prose) => in_prose(prose.map_or("", |prose| prose.as_str())),
    });
    named.filter(|person| person.handle().is_some()).take(MOST).collect()
}

/// The people on the lines that start with one of `labels`, less groups and mailing lists.
pub(super) fn listed_after(labels: &[&str], log: &str) -> Vec<String> {
    let lists = log.lines().filter_map(|line| {
        labels.iter().find_map(|label| text::strip_prefix_any_case(line.trim_start(), label))
    });
    let written = lists.flat_map(|list| list.split(',')).flat_map(|part| part.split(" and "));
    let people = written.map(|one| Person::parse(one.trim_matches([' ', '@', '!', '.', '\r'])));
    let is_person = |handle: &String| {
        handle.starts_with(char::is_alphanumeric)
            && handle.split(' ').count() <= LONGEST_NAME
            && !handle.contains("://")
            && !project::is_named_like_a_list(handle)
    };
    people.map(|person| person.label().to_owned()).filter(is_person).take(MOST).collect()
}

/// `Ada Moss <ada@example.org> and Bo van Lind, with a test from me`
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
        rest = next
            .or_else(|| after.strip_prefix(", ").filter(|_| after.contains(" and ")))
            .unwrap_or("");
    }
    // An account or an address, alone on its line.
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
            ("Patch by Zoë Bär, thanks!", &["Zoë Bär"][..]),
            ("Patch by Ada J. Moss (amoss). It spins.", &["Ada J. Moss"]),
            (
                "patch by Ada Moss, Bo van Lind and Ines Varga",
                &["Ada Moss", "Bo van Lind", "Ines Varga"],
            ),
            ("Patch by: amoss!", &["amoss"]),
            ("Take the patch from the other tree.", &[]),
        ] {
            let found = super::find(log);
            assert_eq!(Vec::from_iter(found.iter().map(|person| person.label())), names, "{log}");
        }
    }
}
