//! Joins a person's login, name and address, where mail showed them together.
//!
//! Records are indexed under their own handle, and a query is widened to the person's others. So
//! learning an alias rewrites nothing.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::mail::Person;

/// The pairs that one sighting of a person proves, as `{kinds}{first}\t{second}`.
pub fn aliases(person: &Person) -> impl Iterator<Item = String> {
    // GitHub's private addresses are `{id}+{login}@…`.
    let private = person
        .address
        .as_deref()
        .and_then(|address| address.strip_suffix("@users.noreply.github.com"));
    let login = person.login.as_deref().or(private.and_then(|local| local.rsplit('+').next()));
    let (name, address) = (person.name.as_deref(), person.address.as_deref());
    let pairs = [('l', login, name), ('m', login, address), ('n', name, address)];
    pairs
        .into_iter()
        .filter_map(|(kinds, first, second)| Some(format!("{kinds}{}\t{}", first?, second?)))
}

/// Pairs, to be looked up from either side in any letter case.
#[derive(Default)]
struct Pairs {
    seconds: HashMap<String, BTreeSet<String>>,
    firsts: HashMap<String, BTreeSet<String>>,
}

fn find<'a>(side: &'a HashMap<String, BTreeSet<String>>, identifier: &str) -> Vec<&'a str> {
    let mut found: Vec<&str> =
        side.get(&identifier.to_lowercase()).into_iter().flatten().map(String::as_str).collect();
    found.sort_by_key(|identifier| identifier.to_lowercase());
    found.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
    found
}

#[derive(Default)]
pub struct People {
    login_name: Pairs,
    login_address: Pairs,
    name_address: Pairs,
}

impl People {
    pub fn learn(&mut self, alias: &str) {
        let Some((kinds, (first, second))) = alias
            .split_at_checked(1)
            .and_then(|(kinds, pair)| Some((kinds, pair.split_once('\t')?)))
        else {
            return;
        };
        let pairs = match kinds {
            "l" => &mut self.login_name,
            "m" => &mut self.login_address,
            _ => &mut self.name_address,
        };
        pairs.seconds.entry(first.to_lowercase()).or_default().insert(second.to_owned());
        pairs.firsts.entry(second.to_lowercase()).or_default().insert(first.to_owned());
    }

    /// The login of a name that only one login goes by; any other handle as it is.
    pub fn canonical<'a>(&'a self, handle: &'a str) -> &'a str {
        let is_login = self.login_name.seconds.contains_key(&handle.to_lowercase());
        match find(&self.login_name.firsts, handle)[..] {
            [login] if !is_login => login,
            _ => handle,
        }
    }

    /// The handles of whoever `typed` names. A name that several share leads to all of them,
    /// but never from one of them to another.
    pub fn handles<'a>(&'a self, typed: &'a str) -> BTreeSet<&'a str> {
        let mut names = find(&self.name_address.firsts, typed);
        names.retain(|name| find(&self.name_address.seconds, name).len() == 1);
        let mut handles: BTreeSet<&str> =
            names.iter().map(|name| self.canonical(name)).chain([typed]).collect();
        handles.extend(find(&self.login_address.firsts, typed));
        if !self.login_name.seconds.contains_key(&typed.to_lowercase()) {
            handles.extend(find(&self.login_name.firsts, typed));
        }
        for login in handles.clone() {
            let own = find(&self.login_name.seconds, login).into_iter();
            handles.extend(own.filter(|name| self.canonical(name).eq_ignore_ascii_case(login)));
        }
        handles.extend(names);
        handles
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.login_name.seconds.values().flatten().map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namesakes_stay_apart() {
        let mut people = People::default();
        for (login, name, address) in
            [("amoss", "Ada Moss", "ada"), ("kim1", "Kim Lee", "one"), ("kim2", "Kim Lee", "two")]
        {
            let person = Person {
                login: Some(login.into()),
                name: Some(name.into()),
                address: Some(format!("{address}@example.org")),
            };
            aliases(&person).for_each(|alias| people.learn(&alias));
        }
        let handles = |typed| Vec::from_iter(people.handles(typed));
        assert_eq!(handles("amoss"), ["Ada Moss", "amoss"]);
        assert_eq!(handles("ada@example.org"), ["Ada Moss", "ada@example.org", "amoss"]);
        assert_eq!(handles("kim1"), ["kim1"]);
        assert_eq!(handles("two@example.org"), ["kim2", "two@example.org"]);
        assert_eq!(handles("kim lee"), ["kim lee", "kim1", "kim2"]);
    }
}
