//! The grammar. As in mail search, `OR` binds tighter than the AND between terms.
//!
//! ```text
//! all   = any*
//! any   = unary ("OR" unary)*
//! unary = "-"* (term | "(" all ")")
//! ```

use std::iter::Peekable;
use std::ops::Range;

use jiff::ZonedDateTime;

use super::lexer::{self, Spanned, Token};
use super::terms::{self, Term};
use super::{Node, Query, QueryError};
use crate::{limits, text};

pub(super) fn parse(query: &str, now: &ZonedDateTime) -> Result<Query, QueryError> {
    let refuse = |what: String| {
        Err(QueryError::new("", 0..0, format!("the query is over the limit of {what}")))
    };
    if query.len() > limits::QUERY_BYTES {
        return refuse(format!("{} bytes", limits::QUERY_BYTES));
    }
    let query = test_in_lit_line(query).unwrap_or(query);
    let tokens = lexer::lex(query)?;
    let terms = tokens.iter().filter(|(token, _)| matches!(token, Token::Term { .. })).count();
    if terms > limits::QUERY_TERMS {
        return refuse(format!("{} terms", limits::QUERY_TERMS));
    }
    let is_blank = tokens.is_empty();
    let mut parser =
        Parser { query, now, tokens: tokens.into_iter().peekable(), notes: Vec::new() };
    match parser.all(0)? {
        Some(root) => Ok(Query { root, notes: parser.notes }),
        None if is_blank || query.trim() == "*" => Ok(Query::everything()),
        None => Err(parser.error(0..query.len(), "punctuation alone cannot be searched for")),
    }
}

/// The name in `FAIL: Suite :: test (3 of 9)`, whose other words differ from run to run.
fn test_in_lit_line(line: &str) -> Option<&str> {
    let progress = ["FAIL: ", "UNRESOLVED: ", "TIMEOUT: "]
        .iter()
        .find_map(|result| line.trim().strip_prefix(result));
    let progress = progress.map(|rest| rest.rsplit_once(" (").map_or(rest, |(name, _)| name));
    progress
        .or_else(|| text::between(line, "TEST '", "' FAILED"))
        .filter(|name| name.contains(" :: "))
}

struct Parser<'a> {
    query: &'a str,
    now: &'a ZonedDateTime,
    tokens: Peekable<std::vec::IntoIter<Spanned<'a>>>,
    notes: Vec<String>,
}

/// None is a term with nothing to search for, such as the `=` in a pasted line.
type Parsed = Result<Option<Node>, QueryError>;

fn combine(mut nodes: Vec<Node>, join: fn(Vec<Node>) -> Node) -> Option<Node> {
    if nodes.len() > 1 { Some(join(nodes)) } else { nodes.pop() }
}

impl Parser<'_> {
    fn error(&self, span: Range<usize>, message: impl Into<String>) -> QueryError {
        QueryError::new(self.query, span, message)
    }

    fn all(&mut self, depth: usize) -> Parsed {
        let mut nodes = Vec::new();
        while let Some((_, span)) = self.tokens.peek().filter(|(token, _)| *token != Token::Close) {
            let span = span.clone();
            nodes.extend(self.any(span, depth)?);
        }
        Ok(combine(nodes, Node::All))
    }

    fn any(&mut self, start: Range<usize>, depth: usize) -> Parsed {
        let mut nodes = Vec::from_iter(self.unary(start, depth)?);
        while let Some((_, or)) = self.tokens.next_if(|(token, _)| *token == Token::Or) {
            nodes.extend(self.unary(or, depth)?);
        }
        Ok(combine(nodes, Node::Any))
    }

    /// `operator` is blamed if no term follows.
    fn unary(&mut self, mut operator: Range<usize>, depth: usize) -> Parsed {
        let mut is_negated = false;
        while let Some((_, not)) = self.tokens.next_if(|(token, _)| *token == Token::Not) {
            (is_negated, operator) = (!is_negated, not);
        }
        let node = match self.tokens.next() {
            Some((Token::Open, open)) if depth == limits::QUERY_DEPTH => {
                return Err(self.error(
                    open,
                    format!(
                        "the query is over the limit of {} nested parentheses",
                        limits::QUERY_DEPTH
                    ),
                ));
            }
            Some((Token::Open, _)) => {
                let inner = self.all(depth + 1)?;
                // A pasted line of code often stops inside a call.
                if self.tokens.next().is_none() {
                    self.notes.push(
                        "A parenthesis is never closed, so its group runs to the end.".to_owned(),
                    );
                }
                inner
            }
            Some((Token::Term { qualifier, value, is_quoted, is_prefix }, span)) => {
                let may_be_flag = value.starts_with(['f', 'm', 'X', 'D'])
                    || self.query.trim().len() == value.len() + 1;
                if is_negated && !is_quoted && qualifier.is_none() && may_be_flag {
                    self.notes.push(format!("-{value} leaves out \"{value}\". To search for a flag, write \"-{value}\" in quotes."));
                }
                if is_prefix
                    && qualifier.is_none()
                    && !terms::is_prefix(&value)
                    && value.contains(char::is_alphanumeric)
                {
                    self.notes.push(format!(
                        "The * in {value} is ignored: a prefix needs three letters or digits."
                    ));
                }
                Term { query: self.query, span, value: &value, is_quoted, is_prefix, now: self.now }
                    .read(qualifier)?
            }
            _ => {
                let word = self.query[operator.clone()].to_owned();
                let error = self.error(operator, format!("{word} lacks a term"));
                return Err(
                    error.suggesting(Some(word.to_lowercase()).filter(|lower| *lower != word))
                );
            }
        };
        Ok(node.map(|node| if is_negated { Node::Not(Box::new(node)) } else { node }))
    }
}
