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
use regex::regex;

use super::context::{NoContext, QueryContext};
use super::lexer::{self, Spanned, Token};
use super::qualifier::{Filtering, Meaning, Values};
use super::text::{self, Style};
use super::typo::{self, Typo};
use super::value::{Value, ValueError};
use super::{Node, Note, Qualifier, Query, QueryError, Scope, pasted, quote};
use crate::limits;

const NO_WORDS: &str = "punctuation alone cannot be searched for";

impl Query {
    /// `now` gives `yesterday` its meaning, and days their time zone.
    pub fn parse(query: &str, now: &ZonedDateTime) -> Result<Self, QueryError> {
        Self::parse_in(query, now, &NoContext)
    }

    pub fn parse_in(
        query: &str,
        now: &ZonedDateTime,
        context: &dyn QueryContext,
    ) -> Result<Self, QueryError> {
        let refuse = |what: String| {
            Err(QueryError::new("", 0..0, format!("the query is over the limit of {what}")))
        };
        if query.len() > limits::QUERY_BYTES {
            return refuse(format!("{} bytes", limits::QUERY_BYTES));
        }
        let tokens = lexer::lex(query)?;
        if tokens.iter().map(|(token, _)| terms_in(token)).sum::<usize>() > limits::QUERY_TERMS {
            return refuse(format!("{} terms", limits::QUERY_TERMS));
        }
        let is_blank = tokens.is_empty() || query.trim() == "*";
        let tokens = tokens.into_iter().peekable();
        let mut parser = Parser { query, now, context, tokens, end: 0, notes: Vec::new() };
        let terms = parser.all(0)?;
        let root = Node::joined(terms.iter().map(|(_, node)| node.clone()).collect(), Node::All);
        match root {
            Some(root) => Ok(Self { root, notes: parser.notes, text: query.to_owned(), terms }),
            None if is_blank => Ok(Self::everything()),
            None => Err(parser.error(0..query.len(), NO_WORDS)),
        }
    }
}

/// Each glob in a list of values is held against every name in the archive, and so counts as a term.
fn terms_in(token: &Token<'_>) -> usize {
    match token {
        Token::Term { qualifier: Some(_), value, style } if !style.is_quoted => {
            value.split(',').filter(|value| value.contains(['*', '?', '['])).count().max(1)
        }
        Token::Term { .. } | Token::LogLine(_) => 1,
        _ => 0,
    }
}

struct Parser<'a> {
    query: &'a str,
    now: &'a ZonedDateTime,
    context: &'a dyn QueryContext,
    tokens: Peekable<std::vec::IntoIter<Spanned<'a>>>,
    /// Where the last term or group ended.
    end: usize,
    notes: Vec<Note>,
}

/// None is a term with nothing to search for, such as the `=` in a pasted line.
type Parsed = Result<Option<Node>, QueryError>;

struct Term {
    span: Range<usize>,
    value: String,
    style: Style,
}

impl Parser<'_> {
    fn error(&self, span: Range<usize>, message: impl Into<String>) -> QueryError {
        QueryError::new(self.query, span, message)
    }

    fn all(&mut self, depth: usize) -> Result<Vec<(Range<usize>, Node)>, QueryError> {
        let mut terms = Vec::new();
        while let Some((_, span)) = self.tokens.peek().filter(|(token, _)| *token != Token::Close) {
            let span = span.clone();
            let node = self.any(span.clone(), depth)?;
            terms.extend(node.map(|node| (span.start..self.end, node)));
        }
        Ok(terms)
    }

    fn any(&mut self, start: Range<usize>, depth: usize) -> Parsed {
        let mut nodes = Vec::from_iter(self.unary(start, depth)?);
        while let Some((_, or)) = self.tokens.next_if(|(token, _)| *token == Token::Or) {
            nodes.extend(self.unary(or, depth)?);
        }
        Ok(Node::joined(nodes, Node::Any))
    }

    /// `operator` is blamed if no term follows.
    fn unary(&mut self, mut operator: Range<usize>, depth: usize) -> Parsed {
        let mut is_negated = false;
        while let Some((_, not)) = self.tokens.next_if(|(token, _)| *token == Token::Not) {
            (is_negated, operator) = (!is_negated, not);
        }
        let next = self.tokens.next();
        self.end = next.as_ref().map_or(self.end, |(_, span)| span.end);
        let node = match next {
            Some((Token::Open, open)) => self.group(open, depth)?,
            Some((Token::LogLine(line), _)) => line.node(),
            Some((Token::Term { qualifier, value, style }, span)) => {
                let term = Term { span, value, style };
                match qualifier.and_then(Qualifier::named) {
                    Some(qualifier) => Some(self.qualified(qualifier, &term)?),
                    None => self.unqualified(&term, is_negated)?,
                }
            }
            _ => {
                let word = self.query[operator.clone()].to_owned();
                let error = self.error(operator, format!("{word} lacks a term"));
                let meant = Some(word.to_lowercase()).filter(|lower| *lower != word);
                return Err(error.suggesting(meant));
            }
        };
        Ok(node.map(|node| if is_negated { Node::Not(Box::new(node)) } else { node }))
    }

    fn group(&mut self, open: Range<usize>, depth: usize) -> Parsed {
        if depth == limits::QUERY_DEPTH {
            let limit = format!("the query is over the limit of {depth} nested parentheses");
            return Err(self.error(open, limit));
        }
        let inner = self.all(depth + 1)?;
        if let Some((_, close)) = self.tokens.next() {
            self.end = close.end;
        } else {
            // A pasted line of code often stops inside a call.
            let remark = "A parenthesis is never closed, so its group runs to the end.";
            self.notes.push(Note::new(remark));
        }
        Ok(Node::joined(inner.into_iter().map(|(_, node)| node).collect(), Node::All))
    }

    fn unqualified(&mut self, Term { span, value, style }: &Term, is_negated: bool) -> Parsed {
        // A bare branch or tag is as likely a word, so only git's own syntax is taken for a ref.
        let is_ref =
            value.contains("..") || value.starts_with("HEAD") && value.contains(['~', '^']);
        if is_ref
            && !style.is_quoted
            && let Some(commits) = self.context.commits(value)
        {
            return Ok(Some(Node::any_commit(commits)));
        }
        // Any word may be a flag, as `-pthread` and `-static` are.
        if is_negated && !style.is_quoted {
            self.notes.push(Note::new(format!(
                "-{value} leaves out \"{value}\". To search for a flag, write \"-{value}\" in quotes."
            )));
        }
        let is_star_ignored = style.is_starred && !text::is_prefix(value);
        match typo::find(value).filter(|_| !style.is_quoted) {
            Some(Typo::Refused(length, meant)) => {
                let name = span.start..span.start + length;
                let message = format!(
                    "there is no qualifier {} (to search for it as text, put it in quotes)",
                    &value[..length]
                );
                return Err(self.error(name, message).suggesting(Some(meant)));
            }
            Some(Typo::Doubtful(remark, meant)) => {
                self.notes.push(Note::new(remark).offering(meant, self.query, span.clone()));
            }
            None if is_star_ignored && value.contains(char::is_alphanumeric) => {
                self.notes.push(Note::new(format!(
                    "The * in {value} is ignored: a prefix needs three letters or digits."
                )));
            }
            None => {}
        }
        Ok(pasted::read(value, *style))
    }

    fn qualified(&mut self, qualifier: &Qualifier, term: &Term) -> Result<Node, QueryError> {
        if term.value.is_empty() {
            return Err(self.lacking_value(qualifier.name, term.span.clone()));
        }
        // Looking for the colon first spares most commands the compiling of the regex.
        if matches!(qualifier.values, Values::Paths)
            && term.value.contains(':')
            && let Some(location) = regex!(r"^[^:]+\.\w+:[0-9]+(-[0-9]+)?").find(&term.value)
        {
            let (name, location) = (qualifier.name, location.as_str());
            self.notes.push(Note::new(format!(
                "{name}: takes no line, and finds changes to the whole file. In a checkout, \
                 `listlens why {location}` finds those behind the line."
            )));
        }
        let scope = match qualifier.meaning {
            Meaning::Filter(filtering) => return self.filters(qualifier, filtering, term),
            Meaning::Text(text_field) => Scope::Only(text_field),
            Meaning::Regex => Scope::Anywhere,
        };
        let words = |text: &str| text::words(scope, text, term.style);
        let node = match term.style.is_regex.then(|| text::regex(scope, &term.value)) {
            Some(Ok(regex)) => Some(regex),
            Some(Err(why)) if term.style.is_quoted => {
                return Err(self.error(term.span.clone(), why));
            }
            // It may be a subject, with no space after `Re:`.
            Some(Err(why)) => {
                let value = format!("re:{}", term.value);
                let remark = format!("{value} is searched for as words, since {why}.");
                self.notes.push(Note::new(remark));
                words(&value)
            }
            None => words(&term.value),
        };
        node.ok_or_else(|| self.error(term.span.clone(), NO_WORDS))
    }

    fn lacking_value(&mut self, name: &str, span: Range<usize>) -> QueryError {
        let message = format!("{name}: needs a value, with no space before it");
        let (span, meant) = match self.tokens.peek() {
            Some((Token::Term { qualifier: None, .. }, next)) => {
                (span.start..next.end, format!("{name}:{}", &self.query[next.clone()]))
            }
            _ => (span, format!("\"{name}:\"")),
        };
        self.error(span, message).suggesting(Some(meant))
    }

    /// `kind:pr,commit` is either.
    fn filters(
        &self,
        qualifier: &Qualifier,
        filtering: Filtering,
        Term { span, value, style }: &Term,
    ) -> Result<Node, QueryError> {
        let is_one = style.is_quoted || value.contains('{');
        let read = |text| {
            let value =
                Value { text, is_quoted: style.is_quoted, now: self.now, context: self.context };
            qualifier.read(filtering, value).map_err(|ValueError(message, meant)| {
                let meant = meant.map(|meant| quote::term(qualifier.name, &meant));
                self.error(span.clone(), message).suggesting(meant)
            })
        };
        let values = value.split(|c| c == ',' && !is_one).filter(|value| !value.is_empty());
        let nodes = values.map(read).collect::<Result<_, _>>()?;
        Ok(Node::joined(nodes, Node::Any).unwrap_or(Node::Any(Vec::new())))
    }
}
