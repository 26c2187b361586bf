//! Joins a person's login, name and address, where mail showed them together.
//!
//! Records are indexed under their own handle, and a query is widened to the person's others. So
//! learning an alias rewrites nothing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::numbers::FacetColumn;
use super::snapshot::{SamePeople, Snapshot};
use super::term;
use crate::change::Change;
use crate::once::get_or_try;
use crate::query::{Attribute, Facet};
use crate::words::fold;

/// What an alias term is looked up by, and what it gives.
#[derive(Clone, Copy)]
enum Alias {
    NamesOfLogin,
    LoginsOfName,
    LoginsOfAddress,
    AddressesOfName,
    NamesOfAddress,
}

impl Alias {
    fn key(self, identifier: &str) -> String {
        format!("{}{}", self as u8, fold(identifier))
    }
}

/// The terms that pair up each login, name and address that a change's mail shows together.
pub(super) fn alias_terms(change: &Change) -> BTreeSet<String> {
    let mut terms = BTreeSet::new();
    for person in change.identities() {
        let (name, address) = (person.name.as_deref(), person.address.as_deref());
        // GitHub's private addresses are `{id}+{login}@…`.
        let private = address.and_then(|address| address.strip_suffix("@users.noreply.github.com"));
        let login = person.login.as_deref().or(private.and_then(|local| local.rsplit('+').next()));
        let aliases = [
            (Alias::NamesOfLogin, login.zip(name)),
            (Alias::LoginsOfName, name.zip(login)),
            (Alias::LoginsOfAddress, address.zip(login)),
            (Alias::AddressesOfName, name.zip(address)),
            (Alias::NamesOfAddress, address.zip(name)),
        ];
        terms.extend(aliases.into_iter().filter_map(|(alias, pair)| {
            pair.map(|(known, given)| term::keyed(Attribute::Alias, &alias.key(known), given))
        }));
    }
    terms
}

impl Snapshot {
    /// What `identifier` leads to. Spellings that differ only in case or accents count once.
    fn aliases(&self, alias: Alias, identifier: &str) -> Result<Vec<String>> {
        let mut found = BTreeMap::new();
        let prefix = term::keyed(Attribute::Alias, &alias.key(identifier), "");
        self.each_live(&prefix, |_, value, _| _ = found.insert(fold(value), value.to_owned()))?;
        Ok(found.into_values().collect())
    }

    /// The logins that go by `name`. None do if it is a login itself.
    fn logins_of(&self, name: &str) -> Result<Vec<String>> {
        let logins = self.aliases(Alias::LoginsOfName, name)?;
        let is_name = logins.is_empty() || self.aliases(Alias::NamesOfLogin, name)?.is_empty();
        Ok(if is_name { logins } else { Vec::new() })
    }

    /// The one login that goes by a name or an address.
    pub fn login_of(&self, handle: &str) -> Result<Option<String>> {
        let logins = match handle.contains('@') {
            true => self.aliases(Alias::LoginsOfAddress, handle)?,
            false => self.logins_of(handle)?,
        };
        Ok(<[String; 1]>::try_from(logins).ok().map(|[login]| login))
    }

    /// The name to show for the person that the user typed: a login if there is one, and never an
    /// address. None if the archive has no such person.
    pub fn known_as(&self, typed: &str) -> Result<Option<String>> {
        use Attribute::{Author, By, Mentioned, Reviewer, Waiting};
        let mut handles = Vec::from_iter(self.login_of(typed)?);
        handles.push(typed.to_owned());
        handles.extend(self.handles(typed)?);
        for handle in handles.iter().filter(|handle| !handle.contains('@')) {
            for attribute in [By, Author, Reviewer, Waiting, Mentioned] {
                let mut spelling = None;
                let prefix = term::exact(attribute, handle);
                self.each_live(&prefix, |_, value, _| spelling = Some(value.to_owned()))?;
                if spelling.is_some() {
                    return Ok(spelling);
                }
            }
        }
        Ok(None)
    }

    /// The handles of whoever `typed` names. A name that several share leads to all of them,
    /// but never from one of them to another.
    pub fn handles(&self, typed: &str) -> Result<BTreeSet<String>> {
        let mut handles = BTreeSet::from_iter(self.logins_of(typed)?);
        handles.insert(typed.to_owned());
        let mut names = Vec::new();
        if typed.contains('@') {
            handles.extend(self.aliases(Alias::LoginsOfAddress, typed)?);
            for name in self.aliases(Alias::NamesOfAddress, typed)? {
                if self.aliases(Alias::AddressesOfName, &name)?.len() == 1 {
                    handles.extend(
                        <[String; 1]>::try_from(self.logins_of(&name)?).into_iter().flatten(),
                    );
                    names.push(name);
                }
            }
        }
        for login in &handles {
            for name in self.aliases(Alias::NamesOfLogin, login)? {
                if self.logins_of(&name)?.len() == 1 {
                    names.push(name);
                }
            }
        }
        handles.extend(names);
        Ok(handles)
    }

    /// The names of everyone who has a login too.
    pub fn names(&self) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        let prefix = term::starting(Attribute::Alias, &Alias::NamesOfLogin.key(""));
        self.each_live(&prefix, |_, name, _| _ = names.insert(name.to_owned()))?;
        Ok(names)
    }

    /// Someone whose name or handle has the folded `words`: the busiest in `attribute`, or else one
    /// who has a login. It is never an address, since pages show it.
    pub fn person_with(&self, attribute: Attribute, words: &str) -> Result<Option<String>> {
        let has_words = |name: &str| format!(" {} ", fold(name)).contains(&format!(" {words} "));
        let (mut counts, mut logins) = (BTreeMap::<String, u32>::new(), BTreeSet::new());
        self.each_live_with(&term::starting(attribute, ""), words, |_, handle, count| {
            *counts.entry(handle.to_owned()).or_default() += count;
        })?;
        let prefix = term::starting(Attribute::Alias, &Alias::LoginsOfName.key(""));
        self.each_live_with(&prefix, words, |_, login, _| _ = logins.insert(login.to_owned()))?;
        for login in &logins {
            let names = self.aliases(Alias::NamesOfLogin, login)?;
            names.into_iter().for_each(|name| _ = counts.entry(name).or_default());
        }
        counts.retain(|name, _| has_words(name) && !name.contains('@'));
        Ok(counts.into_iter().rev().max_by_key(|&(_, count)| count).map(|(name, _)| name))
    }

    /// The login of each folded name that only one login goes by.
    fn sole_logins(&self) -> Result<HashMap<String, String>> {
        let mut logins = HashMap::<String, Vec<String>>::default();
        let prefix = term::starting(Attribute::Alias, &Alias::LoginsOfName.key(""));
        self.each_live(&prefix, |key, login, _| {
            logins.entry(key[1..].to_owned()).or_default().push(login.to_owned());
        })?;
        let all = HashSet::from_iter(logins.values().flatten().map(|login| fold(login)));
        let sole = logins.into_iter().filter_map(|(name, spellings)| {
            let login = spellings.iter().min()?;
            let is_sole = spellings.iter().all(|other| fold(other) == fold(login));
            (is_sole && !all.contains(&name)).then(|| (name, login.clone()))
        });
        Ok(sole.collect())
    }

    pub fn same_people(&self) -> Result<&SamePeople> {
        get_or_try(&self.same_people, || {
            let (logins, mut same) = (self.sole_logins()?, SamePeople::default());
            for facet in [Facet::Author, Facet::Reviewer] {
                let values = self.values_in(FacetColumn::of(facet));
                let handles =
                    Vec::from_iter(values.map(|value| (fold(value.text()), value.number)));
                let mut numbers = HashMap::from_iter(handles.iter().cloned());
                for (handle, number) in handles {
                    let Some(login) = logins.get(&handle) else { continue };
                    let person = numbers.entry(fold(login)).or_insert_with(|| {
                        same.logins.insert(number, login.clone());
                        number
                    });
                    same.counted_as.extend((*person != number).then_some((number, *person)));
                }
            }
            Ok(same)
        })
    }
}
