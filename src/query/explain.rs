//! Says how a query was read.

use std::fmt::{self, Display, Formatter};
use std::slice;

use jiff::Timestamp;

use super::{Attribute, Filter, Node, Query, Role, Scope, TextSearch, idle_cutoff};
use crate::words::{Needle, TextField};

impl Display for Query {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_node(f, &self.root, 0)
    }
}

fn write_node(f: &mut Formatter<'_>, node: &Node, depth: usize) -> fmt::Result {
    const IN_NO_RECORD: &str = "no record of the change (with --records, not this one) has";
    write!(f, "{}", "  ".repeat(depth))?;
    let (heading, children) = match node {
        Node::All(nodes) if nodes.is_empty() => return writeln!(f, "everything"),
        Node::All(nodes) => ("all of", &nodes[..]),
        Node::Any(nodes) => ("any of", &nodes[..]),
        Node::Not(inner) if inner.is_about_the_record() => ("not", slice::from_ref(&**inner)),
        Node::Not(inner) => (IN_NO_RECORD, slice::from_ref(&**inner)),
        Node::Text(sought) => return writeln!(f, "{sought}"),
        Node::Filter(filter) | Node::Named(filter) => return writeln!(f, "{filter}"),
    };
    writeln!(f, "{heading}:")?;
    children.iter().try_for_each(|child| write_node(f, child, depth + 1))
}

impl Display for TextSearch {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let scope = match self.scope {
            Scope::Anywhere => "the title, text, diff or log",
            Scope::Only(TextField::Title) => "the title",
            Scope::Only(TextField::Added) => "an added line",
            Scope::Only(TextField::Removed) => "a removed line",
            Scope::Only(TextField::Function) => "the name of a changed function",
            Scope::Only(TextField::Log) => "generated text",
            Scope::Only(text_field) => &format!("{text_field:?}").to_lowercase(),
        };
        write!(f, "{} in {scope}", self.needle)?;
        if let Needle::Words(pattern) = &self.needle
            && self.scope.has(TextField::Title)
            && !pattern.inflections.is_empty()
        {
            write!(f, ", or its other forms in prose")?;
        }
        Ok(())
    }
}

impl Display for Filter {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(Attribute::Is, value) => write!(f, "the change is {value}"),
            Self::Value(Attribute::RecordFlag, value) => write!(f, "the record is {value}"),
            Self::Value(Attribute::Test, key) => write!(f, "the record reports the failure {key}"),
            Self::Value(attribute, value) => {
                let owner = if attribute.is_of_change() { "change" } else { "record" };
                write!(f, "the {owner}'s {} is {value}", format!("{attribute:?}").to_lowercase())
            }
            Self::Person(role, person) => match role {
                Role::Author => write!(f, "the change was written by {person}"),
                Role::By => write!(f, "the record is by {person}"),
                Role::Reviewer => write!(f, "the change was reviewed by {person}"),
                Role::Waiting => write!(f, "the change waits for {person}"),
                Role::Mentioned => write!(f, "{person} has yet to answer a mention"),
            },
            Self::Follow(path) => write!(f, "a touched file or directory is or was {path}"),
            Self::Idle { length, as_of } => {
                write!(f, "no person has acted since {:.0}", idle_cutoff(*length, *as_of))
            }
            Self::AmendedSince(time) => write!(f, "the change was amended from {time:.0}"),
            Self::Path(path) => write!(f, "a touched file or directory is {path}"),
            Self::Commit(commit) => write!(f, "the commit is {commit}"),
            Self::Release(_, branches) => write!(f, "the change is in {}", branches.join(" or ")),
            Self::Base(branches) => write!(f, "the change is for {}", branches.join(" or ")),
            Self::Date(period) => {
                f.write_str("the record is dated")?;
                if period.start != Timestamp::MIN {
                    write!(f, " from {:.0}", period.start)?;
                }
                if period.end != Timestamp::MAX {
                    write!(f, " before {:.0}", period.end)?;
                }
                Ok(())
            }
            Self::NewsAfter(cursor) => write!(f, "the record arrived after number {cursor}"),
        }
    }
}
