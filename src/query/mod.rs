//! The query language: text to a typed query. `docs/queries.md` is its manual, and `qualifier.rs`
//! has its one table of qualifiers.

mod attribute;
mod context;
mod dates;
mod error;
mod explain;
mod facet;
mod lexer;
mod log_line;
mod looser;
mod model;
mod name;
mod node;
mod note;
mod order;
mod parser;
mod pasted;
mod qualifier;
mod quote;
mod subscription;
mod text;
mod typo;
mod value;

pub use self::attribute::Attribute;
pub use self::context::QueryContext;
pub use self::dates::{now, parse_days, parse_deadline, parse_moment, parse_period};
pub use self::error::{QueryError, nearest};
pub use self::facet::Facet;
pub use self::lexer::top_level_terms;
pub use self::looser::is_report;
pub use self::model::Query;
pub use self::name::NamePattern;
pub use self::node::{Filter, Node, Role, Scope, TextSearch, idle_cutoff};
pub use self::note::Note;
pub use self::order::{Grouping, Sort};
pub use self::qualifier::{QUALIFIERS, Qualifier, Values};
pub use self::quote::term;
pub use self::value::in_tree;
